package decisionimport_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/export"
	"vaglio/internal/service/review"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/pgtest"
	"vaglio/internal/testkit/planted"
	"vaglio/internal/testkit/synthetic"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

type world struct {
	*apptest.World
	t *testing.T
}

func start(t *testing.T) world {
	t.Parallel()
	return world{apptest.New(t, apptest.Options{}), t}
}

// scanOf gives the files a new project.
func (w world) scanOf(project string, files ...[]byte) apitype.Scan {
	w.Project(project)
	return w.Wait(w.Submit(project, apitype.Submission{Branch: "main"}, files...).ID)
}

func (w world) findings(scan apitype.Scan) []apitype.Finding {
	page, err := w.Review.List(w.t.Context(), auth.Operator(), scan.ID, review.Query{Limit: apitype.MaxLimit})
	apptest.Check(w.t, err)
	return page.Items
}

func (w world) bring(scan apitype.Scan, file string) apitype.DecisionImport {
	w.t.Helper()
	current, err := w.Scans.Get(w.t.Context(), auth.Operator(), scan.ID)
	apptest.Check(w.t, err)
	done, err := w.DecisionImporter().Import(w.t.Context(), auth.Operator(), scan.ID, current.FindingsRevision, strings.NewReader(file))
	apptest.Check(w.t, err)
	return done
}

func TestDecisionsSurviveExportAndImport(t *testing.T) {
	w := start(t)
	invented := func(format string) []byte {
		var report bytes.Buffer
		apptest.Check(t, synthetic.Write(&report, format, 21, 1, ""))
		return report.Bytes()
	}
	twin := apptest.Finding{Snippet: "run(input)"}
	files := [][]byte{invented("grype"), invented("semgrep"), invented("gitleaks"), apptest.SARIF(twin, apptest.Finding{Snippet: twin.Snippet, Line: 2})}
	old, expiry := w.scanOf("old", files...), time.Now().Add(time.Hour).Truncate(time.Second)
	for i, f := range w.findings(old) {
		choice := review.Choice{State: finding.States[i%len(finding.States)], Reason: fmt.Sprint("code_not_reachable: Reason ", i, ".")}
		if choice.State == finding.GateExempt {
			choice.ExpiresAt = &expiry
		}
		_, err := w.Review.Decide(t.Context(), auth.Operator(), review.Expected{ID: f.ID, Revision: 1}, choice)
		apptest.Check(t, err)
	}
	before := w.findings(old)
	for _, format := range []string{"sarif", "vex", "openvex"} {
		file, err := export.Open(t.Context(), w.Scans, w.Review, auth.Operator(), old.ID, format, review.Filter{})
		apptest.Check(t, err)
		var exported strings.Builder
		apptest.Check(t, file.Write(t.Context(), &exported))
		fresh := w.scanOf(format, files...)
		if done := w.bring(fresh, exported.String()); done.Applied == 0 || done.Unmatched != 0 {
			t.Errorf("%s: %+v", format, done)
		}
		for i, got := range w.findings(fresh) {
			want := before[i]
			if format != "sarif" && want.Category != finding.Vulnerability || format == "openvex" && (want.State == finding.GateExempt || want.State == finding.Ignore) {
				want.State = finding.Open
			}
			if got.State != want.State {
				t.Errorf("%s: %s of %s came back %s", format, want.State, want.Rule, got.State)
			} else if want.State != finding.Open && (!strings.HasPrefix(got.Decision.Reason, want.Decision.Reason+"\n\nImported from ") ||
				(got.Decision.ExpiresAt != nil) != (want.Decision.ExpiresAt != nil)) {
				t.Errorf("%s: %+v came back as %+v", format, want.Decision, got.Decision)
			}
		}
	}
}

const dependencies = `{"SchemaVersion": 2, "ArtifactName": ".", "ArtifactType": "filesystem", "Results": [
	{"Target": "package-lock.json", "Class": "lang-pkgs", "Type": "npm", "Vulnerabilities": [
		{"VulnerabilityID": "CVE-2099-1001", "PkgName": "left", "InstalledVersion": "1.0.0", "Severity": "HIGH"},
		{"VulnerabilityID": "CVE-2099-1002", "PkgName": "twice", "InstalledVersion": "1.0.0", "Severity": "HIGH"},
		{"VulnerabilityID": "CVE-2099-1002", "PkgName": "twice", "InstalledVersion": "2.0.0", "Severity": "HIGH"}]}]}`

func TestWhatAnEntryDecides(t *testing.T) {
	w := start(t)
	scan := w.scanOf("shop", []byte(dependencies), apptest.SARIF(
		apptest.Finding{Rule: "B102", Line: 3, Snippet: "exec(a)"}, apptest.Finding{Rule: "B102", Line: 9, Snippet: "exec(b)"}))
	result := func(line int, code, suppressions string) string {
		return fmt.Sprintf(`{"ruleId": "B102", "suppressions": [%s], "locations": [{"physicalLocation": {"artifactLocation": {"uri": "file:///build/main.go"},
			"region": {"startLine": %d, "snippet": {"text": %q}}}}]}`, suppressions, line, code)
	}
	sarif := func(results ...string) string {
		return `{"runs": [{"tool": {"driver": {"name": "lint"}}, "results": [` + strings.Join(results, ",") + `]}]}`
	}
	vex := func(id, ref, analysis string) string {
		return fmt.Sprintf(`{"bomFormat": "CycloneDX", "metadata": {"component": {"bom-ref": "app"}}, "vulnerabilities": [{"id": %q, "affects": [{"ref": %q}], "analysis": {%s}}]}`, id, ref, analysis)
	}
	openVEX := func(statements ...string) string {
		return `{"@context": "https://openvex.dev/ns/v0.2.0", "statements": [` + strings.Join(statements, ",") + `]}`
	}
	statement := func(status, day string) string {
		return `{"vulnerability": {"name": "CVE-2099-1001"}, "status": "` + status + `", "timestamp": "2026-01-` + day + `T00:00:00Z", "justification": "component_not_present",
			"products": [{"@id": "pkg:oci/shop", "subcomponents": [{"@id": "pkg:npm/left@1.0.0"}]}]}`
	}
	dependabot := func(id, name string) string {
		return `[[{"number": 4, "state": "dismissed", "dismissed_reason": "tolerable_risk", "dismissed_by": {"login": "reviewer"},
			"security_advisory": {"ghsa_id": "GHSA-none", "cve_id": "` + id + `"}, "dependency": {"package": {"name": "` + name + `"}, "manifest_path": "package.json"}}]] []`
	}
	dojo := func(fields string) string {
		return `{"count": 1, "results": [{"id": 7, "vuln_id_from_tool": "exec_used:B102", "file_path": "./main.go", ` + fields + `}]}`
	}
	const accepted, ruledOut = `{"justification": "Known."}`, `"state": "not_affected", "justification": "code_not_reachable"`
	for name, c := range map[string]struct{ file, want string }{
		"moved code":            {sarif(result(30, "  exec(b)", accepted)), "matched ignore Known. Imported from SARIF."},
		"other code, same line": {sarif(result(3, "exec(c)", accepted)), "no_match"},
		"a twin that went":      {sarif(result(1, "exec(a)", accepted), result(3, "exec(a)", "")), "no_match"},
		"rejected":              {sarif(result(3, "", accepted+`, {"status": "rejected"}`)), "nothing"},
		"said twice":            {sarif(result(3, "", accepted), result(3, "", "")), "disputed"},
		"a BOM-Link":            {vex("CVE-2099-1002", "urn:cdx:1/1#pkg%3Anpm%2Ftwice%402.0.0", ruledOut), "matched false_positive code_not_reachable:"},
		"an opaque link":        {vex("CVE-2099-1001", "urn:cdx:1/1#17", ruledOut), "no_match"},
		"another version":       {vex("CVE-2099-1001", "pkg:npm/left@1.0.1", `"state": "resolved"`), "no_match"},
		"fixed in no version":   {vex("CVE-2099-1001", "app", `"state": "resolved"`), "no_match"},
		"the product, once":     {vex("CVE-2099-1001", "app", `"state": "exploitable", "response": ["will_not_fix"]`), "matched accepted_risk"},
		"the product, twice":    {vex("CVE-2099-1002", "app", ruledOut), "ambiguous"},
		"OpenVEX":               {openVEX(statement("affected", "01"), statement("not_affected", "02")), "matched false_positive component_not_present:"},
		"OpenVEX taken back":    {openVEX(statement("affected", "03"), statement("not_affected", "02")), "nothing"},
		"Dependabot":            {dependabot("CVE-2099-1001", "left"), "matched accepted_risk tolerable_risk Imported from Dependabot alert 4, decided by reviewer."},
		"Dependabot, twice":     {dependabot("CVE-2099-1002", "twice"), "ambiguous"},
		"code scanning": {`[{"number": 2, "state": "dismissed", "dismissed_reason": "false positive", "dismissed_comment": "Constant.", "rule": {"id": "B102"},
			"tool": {"name": "lint"}, "most_recent_instance": {"location": {"path": "main.go", "start_line": 9, "start_column": 4}}}]`, "matched false_positive Constant."},
		"DefectDojo":                 {dojo(`"line": 3, "false_p": true, "notes": [{"entry": "Shown.", "date": "1"}, {"entry": "Mine.", "date": "2", "private": true}]`), "matched false_positive Shown."},
		"DefectDojo, no line":        {dojo(`"line": null, "false_p": true`), "ambiguous"},
		"mitigated":                  {dojo(`"line": 3, "false_p": false, "is_mitigated": true`), "nothing"},
		"a date as Python prints it": {dojo(`"line": 3, "false_p": false, "risk_accepted": true, "accepted_risks": [{"expiration_date": "2099-01-01 00:00:00+0100"}]`), "matched accepted_risk"},
		"UTF-16":                     {"\xff\xfe" + strings.Join(strings.Split(dojo(`"line": 3, "false_p": true`), ""), "\x00") + "\x00", "matched false_positive"},
		"expired":                    {dojo(`"line": 3, "false_p": false, "risk_accepted": true, "accepted_risks": [{"expiration_date": "2020-01-01T00:00:00Z"}]`), "expired"},
	} {
		plan, err := w.DecisionImporter().Preview(t.Context(), auth.Operator(), scan.ID, strings.NewReader(c.file))
		got := "nothing"
		if len(plan.Entries) > 0 {
			first := plan.Entries[0]
			got = strings.Join(strings.Fields(fmt.Sprintln(first.Outcome, first.State, first.Reason)), " ")
		}
		if err != nil || !strings.HasPrefix(got, c.want) || (plan.Applied == 1) != strings.HasPrefix(c.want, "matched") {
			t.Errorf("%s: %q for %d findings, %v", name, got, plan.Applied, err)
		}
	}
	for _, file := range []string{"", "words", "{}", `{"runs": [`, "[", `[{"title": "x"}]`, "7"} {
		if _, err := w.DecisionImporter().Preview(t.Context(), auth.Operator(), scan.ID, strings.NewReader(file)); !fault.Is(err, fault.InvalidRequest) {
			t.Errorf("%q gave %v", file, err)
		}
	}
}

func TestAnImportIsOneOrdinaryRevision(t *testing.T) {
	w := start(t)
	findings := []apptest.Finding{{Line: 1, Snippet: "a"}, {Line: 2, Snippet: "b"}, {Line: 3, Snippet: "c"}}
	scan, secret := w.scanOf("shop", apptest.SARIF(findings...)), planted.Secrets(1)[0]
	var file string
	for i, comment := range []string{"First.", secret.Text + " " + strings.Repeat("é", 9000), "Third."} {
		file += fmt.Sprintf(`{"false_p": true, "title": "rule", "file_path": "main.go", "line": %d, "notes": [{"entry": %q}]}`, i+1, comment)
	}
	_, err := w.Review.Decide(t.Context(), auth.Operator(), review.Expected{ID: w.findings(scan)[0].ID, Revision: 1}, review.Choice{State: finding.NeedsReview})
	apptest.Check(t, err)
	if _, err := w.DecisionImporter().Import(t.Context(), auth.Operator(), scan.ID, scan.FindingsRevision, strings.NewReader(file)); !fault.Is(err, fault.CollectionChanged) {
		t.Errorf("an old revision gave %v", err)
	}
	done, now := w.bring(scan, file), w.findings(scan)
	if done.Applied != 2 || done.Revision != scan.FindingsRevision+2 || now[0].State != finding.NeedsReview {
		t.Fatalf("got %+v", done)
	}
	if reason := now[1].Decision.Reason; strings.Contains(reason, secret.Value) || utf8.RuneCountInString(reason) != int(w.MaxReason) || !strings.HasSuffix(reason, "DefectDojo finding.") {
		t.Errorf("the reason is %q", reason)
	}
	later := w.Scan("shop", "main", findings...)
	_, err = w.Review.Reapply(t.Context(), auth.Operator(), later.ID, later.FindingsRevision, "")
	apptest.Check(t, err)
	if carried := w.findings(later); carried[1].Decision.Reason != now[1].Decision.Reason || carried[2].Decision.Reason != now[2].Decision.Reason {
		t.Errorf("the third carried over as %+v", carried[2].Decision)
	}
	if undone, err := w.Review.Undo(t.Context(), auth.Operator(), scan.ID, done.Revision); err != nil || undone.Applied != 2 || w.findings(later)[2].State != finding.Open {
		t.Errorf("undoing gave %+v, %v", undone, err)
	}
	if again := w.bring(scan, file); again.Applied != 2 {
		t.Errorf("after the undo: %+v", again)
	}
}
