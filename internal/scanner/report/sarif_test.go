package report_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/report"
)

// located is a result of the rule, in the file, with the region's keys.
func located(rule, message, uri, region string) string {
	return fmt.Sprintf(`{"ruleId":%q,"message":{"text":%q},"locations":[{"physicalLocation":{"artifactLocation":{"uri":%q},"region":{%s}}}]}`,
		rule, message, uri, region)
}

func TestSARIFSeverity(t *testing.T) {
	for _, c := range []struct {
		rule, result string
		want         finding.Severity
	}{
		{`"properties":{"security-severity":9}`, `"level":"note"`, finding.Critical},
		{`"properties":{"security-severity":"8.9"}`, `"level":"note"`, finding.High},
		{`"properties":{"security-severity":"9"}`, `"properties":{"security-severity":"4.0"}`, finding.Medium},
		{`"properties":{"security-severity":"0.1"}`, `"level":"error"`, finding.Low},
		{`"properties":{"security-severity":"0.0"}`, `"level":"error"`, finding.Info},
		{`"properties":{"security-severity":"NaN"}`, `"level":"error"`, finding.High},
		{`"properties":{"security-severity":-1,"cvssv3_baseScore":0}`, `"level":"warning"`, finding.Medium},
		{`"properties":{}`, `"level":"error","properties":{"cvssv3_baseScore":3.1}`, finding.Low},
		{`"defaultConfiguration":{"level":"error"}`, `"kind":"fail"`, finding.High},
		{`"defaultConfiguration":{"level":"error"}`, `"level":"none"`, finding.Info},
		{`"defaultConfiguration":{"level":"error"}`, `"kind":"review"`, finding.Info},
	} {
		r := read(t, sarif("t", `{"id":"other"},{"id":"R",`+c.rule+`}`, `{"ruleId":"R","ruleIndex":0,`+c.result+`}`))
		if got := r.Drafts[0].Severity; got != c.want {
			t.Errorf("%s with %s is %s, want %s", c.rule, c.result, got, c.want)
		}
	}
}

func TestSARIFKindsAndSuppressions(t *testing.T) {
	r := read(t, sarif("t", "", `{"ruleId":"a","kind":"notApplicable"},{"ruleId":"a","kind":"informational"},{"ruleId":"a","baselineState":"absent"},`+
		`{"ruleId":"open","suppressions":[{"status":"rejected"}]},{"ruleId":"labelled","suppressions":[{"status":"accepted"}]}`))
	if len(r.Drafts) != 2 || r.Drafts[0].SuppressedInSource || !r.Drafts[1].SuppressedInSource || r.Drafts[0].Message != "open" {
		t.Errorf("got\n%s", r.summary())
	}
}

func TestPathsAreProjectRelative(t *testing.T) {
	for _, c := range [][3]string{
		{"file:///ci/shop/a%20b/c%2.go", "/ci/shop/", "a b/c%2.go"},
		{"file:///ci/shopping/a.go", "/ci/shop", "ci/shopping/a.go"},
		{"file://localhost/ci/a.go", "file:///ci", "a.go"},
		{`D:\Build\Shop\src\a.cs`, `d:\build\shop`, "src/a.cs"},
		{"file:///C%3A/x/a.cs", "", "x/a.cs"},
		{`\\?\C:\x\a.cs`, `C:\x`, "a.cs"},
		{"./a/../../b/c#1.go", "", "b/c#1.go"},
		{"https://someone@shop.example/cart?id=1", "", "shop.example/cart"},
	} {
		r, err := try(t, sarif("t", "", located("R", "m", c[0], "")), report.Options{Root: c[1]})
		if err != nil || r.Drafts[0].Path != c[2] {
			t.Errorf("%s under %q gives %s, %v", c[0], c[1], r.summary(), err)
		}
	}
}

func TestRunsKeepTheirOwnRulesAndMergeByTool(t *testing.T) {
	run := func(tool, level, results string) string {
		return fmt.Sprintf(`{"tool":{"driver":{"name":%q,"rules":[{"id":"R","defaultConfiguration":{"level":%q}}]}},"results":%s}`, tool, level, results)
	}
	const one = `[{"ruleIndex":0}]`
	r := read(t, `{"runs":[`+run("Semgrep OSS", "error", one)+","+run("Trivy", "note", one)+","+run("Opengrep OSS", "note", "null")+`]}`)
	if c := r.Coverage; len(c) != 2 || c[0].Scanner != "semgrep" || c[0].Outcome != finding.Partial || c[1].Scanner != "trivy" || c[1].Outcome != finding.Covered {
		t.Errorf("coverage is %+v", c)
	}
	if r.Drafts[0].Severity != finding.High || r.Drafts[1].Severity != finding.Low {
		t.Errorf("got\n%s", r.summary())
	}
}

func TestSARIFCategories(t *testing.T) {
	for _, c := range [][4]string{
		{"Gitleaks", "aws", "", "secret"}, {"Checkov", "CKV_SECRET_6", "", "secret"}, {"CodeQL", "js/x", "external/cwe/cwe-798", "secret"},
		{"Bandit", "B106", "", "secret"}, {"gosec", "G101", "", "secret"},
		{"Trivy", "TEMP-1", "vulnerability", "vulnerability"}, {"Other", "CVE-2099-1", "", "vulnerability"},
		{"Trivy", "DS1", "misconfiguration", "configuration"}, {"zizmor", "unpinned", "", "configuration"},
		{"Trivy", "p:GPL", "license", "licence"}, {"CodeQL", "js/xss", "security", "code"},
	} {
		r := read(t, sarif(c[0], fmt.Sprintf(`{"id":%q,"properties":{"tags":[%q]}}`, c[1], c[2]), `{"ruleIndex":0}`))
		if got := r.Drafts[0].Category; string(got) != c[3] {
			t.Errorf("%v is %s", c, got)
		}
	}
}

func TestSARIFSecretsAreListedForRemoval(t *testing.T) {
	for _, c := range [][3]string{
		{"Gitleaks", "m", `"snippet":{"text":"invented-one"}`},
		{"Gitleaks", "m", `"snippet":{"text":"KEY=invented-one"}`},
		{"TruffleHog", "m", `"startColumn":5,"endColumn":17,"snippet":{"text":"use invented-one here"}`},
		{"Other", "m", `"snippet":{"text":"{\"key\": \"invented-one\"}"}`},
		{"Bandit", "Possible hardcoded password: 'invented-one'", ""},
	} {
		draft := read(t, sarif(c[0], "", located("hardcoded-password", c[1], "a", c[2]))).Drafts[0]
		if !slices.Contains(draft.Secrets, "invented-one") || !strings.Contains(draft.Content, "invented-one") || draft.Unrecognisable {
			t.Errorf("%v gives %s", c, describe(draft))
		}
	}
	if draft := read(t, sarif("Checkov", "", located("CKV_SECRET_2", "m", "a", `"snippet":{"text":"k = 'AB********'"}`))).Drafts[0]; !draft.Unrecognisable {
		t.Errorf("a masked secret gives %s", describe(draft))
	}
}

func TestIdentitySurvivesMovesAndUpgrades(t *testing.T) {
	fingerprint := func(tool, rule, message, uri string) finding.Fingerprint {
		r := read(t, sarif(tool, "", located(rule, message, uri, "")))
		return finding.NewFingerprinter([]byte("key"), "run").Of(&r.Drafts[0])
	}
	for _, c := range [][4]string{
		{"Trivy", "CVE-2099-1", "Package: NAME\nInstalled Version: N.0", "lib/x.jar"},
		{"osv-scanner", "CVE-2099-1", "Package '@a/NAME@N.0' is vulnerable to 'CVE-2099-1'.", "yarn.lock"},
		{"Grype", "CVE-2099-1-x", "A high vulnerability in npm package: NAME, version N.0 was found in image a:N", "a"},
		{"dependency-check", "CVE-2099-1", "Old", "lib/NAME-N.0.min.js"},
		{"Other", "R", "NAME is freed at line N and used in a.c:N:N", "a.c"},
	} {
		of := func(name, number string) finding.Fingerprint {
			fill := strings.NewReplacer("NAME", name, "N", number).Replace
			return fingerprint(c[0], c[1], fill(c[2]), fill(c[3]))
		}
		if of("fern", "1") != of("fern", "22") || of("fern", "1") == of("moss", "1") {
			t.Errorf("%v: identity must follow the name and not the number", c)
		}
	}
}
