package export_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/report"
	"vaglio/internal/service/review"
	"vaglio/internal/testkit/apptest"
)

type sarifLog struct {
	Runs []struct {
		Invocations []struct{ ExecutionSuccessful bool }
		Results     []struct {
			Suppressions []struct{ Status, Justification string }
		}
	}
}

const awkward = `{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"flow"}},"results":[
	{"ruleId":"nowhere","level":"none","message":{"text":"No place."},"relatedLocations":[{"message":{"text":"Twice."}},{"message":{"text":"Twice."}}]},
	{"ruleId":"taint","message":{"text":"It {flows}."},"locations":[{"physicalLocation":{"artifactLocation":{"uri":"a%3Ab/100%25 é#?.go"},
		"region":{"startLine":5,"startColumn":3},"contextRegion":{"startLine":4,"snippet":{"text":"one\ntwo\nthree"}}}}],
		"codeFlows":[{"threadFlows":[{"locations":[{"location":{"physicalLocation":{"artifactLocation":{"uri":"b.go"},"region":{"startLine":1}}}}]}]}]}]}]}`

func TestSARIFIsValidAndComesBackTheSame(t *testing.T) {
	w := start(t)
	files := [][]byte{[]byte(awkward), apptest.SARIF()}
	for _, format := range report.Formats() {
		if format != "cyclonedx" && format != "spdx" { // An SBOM would need advisory data.
			files = append(files, w.invented(format, 8))
		}
	}
	id := w.scanOf(files...)
	w.decideEachState(id)
	if log := valid[sarifLog](w, id, "sarif"); len(log.Runs) != len(files) || !log.Runs[0].Invocations[0].ExecutionSuccessful {
		t.Errorf("%d tools gave %+v", len(files), log)
	}
	summarise := func(id int64) map[string]int {
		counts := map[string]int{}
		for _, f := range w.findings(id) {
			counts[fmt.Sprintln(f.Scanner, f.Rule, f.Category, f.Severity, f.Path, f.Line, f.Column, f.Message, f.Metadata.CWE, f.Metadata.Flow)]++
		}
		return counts
	}
	before, after := summarise(id), summarise(w.scanOf(w.export(id, "sarif")))
	for text, count := range before {
		if after[text] != count {
			t.Errorf("%d of %d came back of %s", after[text], count, text)
		}
	}
	if len(before) != 2+8*(len(files)-2) || len(after) != len(before) {
		t.Errorf("%d findings came back as %d", len(before), len(after))
	}
}

func TestOnlyDecisionsSuppressInSARIF(t *testing.T) {
	w := start(t)
	var findings []apptest.Finding
	for line := range finding.States {
		findings = append(findings, apptest.Finding{Line: line + 1, Suppressed: true})
	}
	id := w.scanOf(apptest.SARIF(findings...))
	w.decideEachState(id)
	var got []string
	for _, result := range valid[sarifLog](w, id, "sarif").Runs[0].Results {
		got = append(got, fmt.Sprint(result.Suppressions))
	}
	want := "[] [] [{accepted Why gate_exempt}] [{accepted Why accepted_risk}] [{accepted Why ignore}] [{accepted Why false_positive}] [{accepted Why fixed}]"
	if strings.Join(got, " ") != want {
		t.Errorf("got %s", got)
	}
}

type vexEntry struct {
	Ref      string `json:"bom-ref"`
	Analysis map[string]any
	Affects  []struct{ Ref string }
}

type vexDocument struct {
	Compositions    []struct{ Aggregate string }
	Vulnerabilities []vexEntry
	Components      []struct {
		Ref  string `json:"bom-ref"`
		PURL string
	}
}

func TestAnIncompleteScanSaysSo(t *testing.T) {
	w := start(t)
	id := w.scanOf(apptest.SARIF(), []byte(`{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"crashed"}},"results":null}]}`))
	for _, run := range valid[sarifLog](w, id, "sarif").Runs {
		if run.Invocations[0].ExecutionSuccessful {
			t.Error("a run claims success")
		}
	}
	if again := w.Wait(w.scanOf(w.export(id, "sarif"))); again.Status != "partial" || len(again.Coverage) != 2 {
		t.Errorf("it came back as %+v", again)
	}
	if vex := valid[vexDocument](w, id, "vex"); fmt.Sprint(vex.Compositions) != "[{incomplete}]" {
		t.Errorf("got %+v", vex)
	}
	if name := w.open(id, "csv", review.Filter{}).Name; name != "shop-scan-1-partial.csv" {
		t.Errorf("the file is %s", name)
	}
}

func TestVEXClaimsNoMoreThanTheReviewerDid(t *testing.T) {
	w := start(t)
	id := w.scanOf(w.invented("grype", 8), apptest.SARIF(apptest.Finding{Level: "none"}))
	w.decideEachState(id)
	vex, findings := valid[vexDocument](w, id, "vex"), w.findings(id)
	// What was ruled out or fixed is repeated under its CVE id.
	vex.Vulnerabilities = slices.DeleteFunc(vex.Vulnerabilities, func(v vexEntry) bool { return strings.Contains(v.Ref, "-CVE-") })
	if len(vex.Vulnerabilities) != 8 || len(vex.Compositions) != 0 {
		t.Fatalf("got %+v", vex)
	}
	purls := map[string]string{}
	for _, component := range vex.Components {
		purls[component.Ref] = component.PURL
	}
	for i, want := range []map[string]any{
		nil, {"state": "in_triage", "detail": "Why needs_review"}, {"detail": "Why gate_exempt"}, {"detail": "Why accepted_risk", "response": []any{"will_not_fix"}}, {"detail": "Why ignore"},
		{"state": "false_positive", "detail": "Why false_positive"}, {"state": "resolved", "detail": "Why fixed"}, nil,
	} {
		entry := vex.Vulnerabilities[i]
		if delete(entry.Analysis, "lastUpdated"); !reflect.DeepEqual(entry.Analysis, want) || purls[entry.Affects[0].Ref] != findings[i].Metadata.PURL {
			t.Errorf("%s became %+v", findings[i].State, entry)
		}
	}
}
