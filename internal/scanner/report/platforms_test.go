package report_test

import (
	"fmt"
	"strings"
	"testing"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/report"
)

func TestAToolThatSaysItFailedIsPartial(t *testing.T) {
	for text, problem := range map[string]string{
		`{"vulnerabilities":[],"scan":{"status":"failure"}}`:                                              "scan failed",
		`{"ok":false,"error":"Not signed in","path":"/ci"}`:                                               "Not signed in",
		`{"error":{"code":"ENOLOCK","summary":"No lock file","detail":""}}`:                               "ENOLOCK",
		`{"reportSchema":"1.1","dependencies":[]}`:                                                        "no file",
		`{"reportSchema":"1.1","scanInfo":{"analysisExceptions":[{}]},"dependencies":[{"fileName":"a"}]}`: "analyser failed",
		`{"@version":"2","site":[]}`:                                                                      "no file",
		`{"site":[{"alerts":[]}],"insights":[{"key":"insight.network.failure","statistic":"100"}]}`:       "network.failure",
		`{"check_type":"t","results":{"failed_checks":[]},"summary":{"parsing_errors":2}}`:                "parsed: 2",
		`{"passed":0,"failed":0,"checkov_version":"3"}`:                                                   "no file",
		`{"config":{"protocol_version":"v1"}} {"progress":{"message":"Fetching vulnerabilities"}}`:        "run failed",
	} {
		if c := read(t, text).Coverage[0]; c.Outcome != finding.Partial || !strings.Contains(strings.Join(c.Problems, "\n"), problem) {
			t.Errorf("%s gives %+v", text, c)
		}
	}
}

func TestTargetsOfPlatformsStayTheSameFromBuildToBuild(t *testing.T) {
	for text, want := range map[string]string{
		fixture(t, "zap"):              "web:shop.example.org",
		fixture(t, "dependency-check"): "org.shop/api",
		fixture(t, "snyk"):             "",
		`{"@version":"2","site":[{"@name":"http://127.0.0.1:49152","alerts":[]}]}`:                          "web:localhost",
		`{"vulnerabilities":[],"dependencyCount":1,"projectName":"docker-image|shop/api"}`:                  "shop/api",
		`{"infrastructureAsCodeIssues":[]}`:                                                                 "iac",
		`{"vulnerabilities":[{"identifiers":[{"value":"V"}],"location":{"image":"shop/api:7f3a9c1"}}]}`:     "shop/api",
		`{"vulnerabilities":[],"scan":{"type":"dast","scanned_resources":[{"url":"https://a.example/b"}]}}`: "web:a.example",
	} {
		if got := read(t, text).Coverage[0].Target; got != want {
			t.Errorf("%s has the target %q, want %q", text, got, want)
		}
	}
}

func TestAWebFindingKeepsNoCookieOrToken(t *testing.T) {
	const value = "q7w8e9r0t1y2u3i4o5"
	for _, c := range [][3]string{
		{"https://me:" + value + "@a.example/", "", ""},
		{"https://a.example/b;jsessionid=" + value + "?t=" + value + "#" + value, "", ""},
		{"https://a.example/reset/" + value, "", value},
		{"https://a.example/", "", "Set-Cookie: id=hunter; Path=/"},
		{"https://a.example/", "", "Authorization: Basic hunter"},
		{"https://a.example/", "", `{"password": "hunter"}`},
		{"https://a.example/", "JSESSIONID", "hunter"},
	} {
		for _, text := range []string{
			fmt.Sprintf(`{"site":[{"alerts":[{"pluginid":"1","instances":[{"uri":%q,"param":%q,"evidence":%q,"otherinfo":"hunter"}]}]}]}`, c[0], c[1], c[2]),
			fmt.Sprintf(`{"vulnerabilities":[{"identifiers":[{"value":"1"}],"location":{"hostname":%q,"param":%q},"evidence":{"summary":%q}}]}`, c[0], c[1], c[2]),
		} {
			if got := read(t, text).summary(); strings.Contains(got, value) || strings.Contains(got, "hunter") || !strings.Contains(got, "https://a.example/") {
				t.Errorf("%s gives %s", text, got)
			}
		}
	}
}

func TestAKnownFormatIsNamedWithItsRemedy(t *testing.T) {
	for text, remedy := range map[string]string{
		`<?xml version="1.0"?><OWASPZAPReport/>`: "-J FILE",
		`<analysis xmlns="x"/>`:                  "--format JSON",
		`{"artifactRelationships":[]}`:           "-o cyclonedx-json",
		`{"scan_info":{},"warnings":[]}`:         "Brakeman with `-f sarif`",
		"SPDXVersion: SPDX-2.3\n":                "spdx-json",
	} {
		_, err := try(t, text, report.Options{})
		wantFault(t, err, fault.ReportUnknown, remedy)
	}
}
