package report_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/redact"
	"vaglio/internal/scanner/report"
)

var wantDrafts = map[string][]string{
	"sarif": {
		`kestrel-lint K1 code critical db/query.go:8:2-0 "Query from input" snippet="before()\nrun(q)\nafter()" from="7" content="run(q)" cwe="[89]" score="9.1" flow="[{web/form.go 4 source}]" related="[{db/other.go 3 }]"`,
		`kestrel-lint K2 code low lib/a+b.cs:2:0-0 "a{1} calls {b}" content="a{1} calls {b}" suppressed="true"`,
		`kestrel-lint P1 code high café.cs:0:0-0 "Path from line 12" content="Path from line " cwe="[22]"`,
		`kestrel-lint K9 code medium :0:0-0 "No place" content="No place"`,
	},
	"trivy": {
		`trivy CVE-2099-1 vulnerability low :0:0-0 "libplum 1.0 is affected by CVE-2099-1." content="debian:libplum" ids="[CVE-2099-1]"`,
		`trivy CVE-2099-2 vulnerability high :0:0-0 "libplum 1.0 is affected by CVE-2099-2." content="debian:libplum" ids="[CVE-2099-2]" unrated="true"`,
		`trivy CVE-2099-3 vulnerability high app-2.1/lib/core.jar:0:0-0 "org.fern:core 2.1 is affected by CVE-2099-3: Reads past a buffer" content="Maven:org.fern:core" cwe="[125]" ids="[CVE-2099-3]" fixed="2.2" score="9.1"`,
		`trivy AWS-1 configuration high main.tf:3:0-3 "The bucket is public" snippet="acl = public" from="3" content="bucket.a\nThe bucket is public\nacl = public"`,
		`trivy pat secret critical notes (1):2:0-0 "Token" snippet="T=*****" from="2" unrecognisable="true"`,
		`trivy GPL-2.0 licence high go.mod:0:0-0 "moss is under GPL-2.0, which Trivy classes as restricted." content="licence:moss"`,
	},
	"grype": {
		`grype GHSA-2222-3333-4444 vulnerability medium site/plum_tar.dist-info/METADATA:0:0-0 "plum-tar 2.3 is affected by GHSA-2222-3333-4444: Follows links" content="PyPI:plum-tar" ids="[GHSA-2222-3333-4444 CVE-2099-4]" fixed="2.4" match="exact-direct-match: <2.4" score="5.3"`,
		`grype CVE-2099-5 vulnerability info :0:0-0 "fig 1 is affected by CVE-2099-5." content="deb:fig" ids="[CVE-2099-5]"`,
	},
	"semgrep": {
		`semgrep python.raw-query code high shop/cart.py:10:5-11 "Raw query" content="Raw query" cwe="[89]" flow="[{shop/in.py 2 form}]"`,
		`semgrep generic.secrets.plum secret low run.sh:1:14-1 "A key" snippet="get \"one\" -k invented-one" from="1" content="one\ninvented-one" secrets="[one invented-one]" suppressed="true"`,
	},
	"gitleaks": {
		`gitleaks plum secret high a.env:3:1-0 "A key" snippet="k invented-one" from="3" content="invented-one" secrets="[invented-one]"`,
		`gitleaks plum secret high a.env:4:2-0 "A key" snippet="k REDACTED" from="4" content="abc123:4:2" commit="abc123"`,
		`gitleaks plum secret high a.env:5:0-0 "A key" snippet="k REDACTED" from="5" unrecognisable="true"`,
		`gitleaks Old rule secret high b.env:6:0-0 "Old rule" snippet="k invented-two" from="6" content="invented-two" secrets="[invented-two]"`,
	},
	"trufflehog": {
		`trufflehog Plum secret critical keys:4:0-0 "Found a secret of the kind Plum, verified as live." content="invented-id:invented-one" secrets="[invented-id:invented-one invented-id invented-one invented-three]" commit="abc123"`,
		`trufflehog High Entropy secret high old.py:0:0-0 "Found a secret of the kind High Entropy, not verified." content="invented-two" secrets="[invented-two]" commit="def456"`,
	},
	"bearer": {
		`bearer ruby_logger code info main.rb:9:1-9 "Leak to a log: Email" snippet="log(mail)" from="9" cwe="[532]" flow="[{main.rb 2 Email} {main.rb 9 }]"`,
	},
	"osv-scanner": {
		`osv-scanner GHSA-2222-3333-5555 vulnerability critical go.mod:0:0-0 "moss 1.0.0 is affected by GHSA-2222-3333-5555: Panics" content="Go:moss" ids="[GHSA-2222-3333-5555 GO-2099-1 CVE-2099-6]" fixed="1.0.1" score="9.8"`,
		`osv-scanner GO-2099-2 vulnerability high go.mod:0:0-0 "moss 1.0.0 is affected by GO-2099-2." content="Go:moss" ids="[GO-2099-2]" unrated="true"`,
		`osv-scanner GPL-3.0 licence medium go.mod:0:0-0 "moss is under GPL-3.0, which is not on the list of allowed licences." content="Go:moss"`,
	},
	"bandit": {
		`bandit B307 code medium a.py:10:1-10 "Use of eval. Avoid it." snippet="import os\neval(x)" from="9" content="eval(x)" cwe="[78]"`,
		`bandit B105 secret low a.py:1:0-1 "Possible hardcoded password: 'it's'" snippet="word = 'it\\'s'" from="1" content="password:it's" secrets="[it's it\\'s]"`,
	},
	"gosec": {
		`gosec G104 code low main.go:5:2-6 "Errors unhandled" snippet="func f() {\n\tg(1,\n\t\t2)\n}" from="4" content="\tg(1,\n\t\t2)" suppressed="true" cwe="[703]"`,
		`gosec G101 secret high main.go:9:0-0 "Credentials" snippet="x := \"other\"\nm[\"k\"] = \"invented\"" from="8" content="invented" secrets="[invented]"`,
	},
	"gitlab": {
		`gitlab-kestrel K1 code high a.py:3:0-0 "Raw query" content="Raw query" cwe="[89]"`,
		`gitlab-kestrel plum secret critical a.env:2:0-0 "A key" snippet="invented-one" from="2" content="invented-one" secrets="[invented-one]"`,
		`gitlab-kestrel CVE-2099-3 vulnerability high pom.xml:0:0-0 "org.fern:core 2.1 is affected by CVE-2099-3: Panics" content="Maven:org.fern:core" ids="[CVE-2099-3]" fixed="2.2" unrated="true"`,
	},
	"snyk": {
		`snyk SNYK-JS-FERN-1 vulnerability high web/package-lock.json:0:0-0 "fern 1.0.0 is affected by SNYK-JS-FERN-1: Runs input" content="npm:fern" ids="[SNYK-JS-FERN-1 CVE-2099-7]" fixed="1.0.1" score="7.5"`,
		`snyk snyk:lic:npm:moss:GPL-2.0 licence medium web/package-lock.json:0:0-0 "moss is under GPL-2.0, which Snyk's licence policy flags." content="npm:moss"`,
	},
	"npm-audit": {
		`npm-audit GHSA-2222-3333-4444 vulnerability medium :0:0-0 "fern is affected by GHSA-2222-3333-4444: Runs input" content="npm:fern" cwe="[94]" ids="[GHSA-2222-3333-4444]" fixed="1.0.1" match=">=1.0.0 <1.0.1" score="5.3"`,
	},
	"dependency-check": {
		`dependency-check CVE-2099-3 vulnerability critical core.jar:0:0-0 "org.fern:core 2.1 is affected by CVE-2099-3: Reads past a buffer." content="Maven:org.fern:core" cwe="[125]" ids="[CVE-2099-3]" fixed="2.2" score="9.1"`,
		`dependency-check CVE-2099-4 vulnerability medium lib/moss.jar:0:0-0 "moss 1.4 is affected by CVE-2099-4." content=":moss" ids="[CVE-2099-4]"`,
	},
	"zap": {
		`zap 10010 code low https://shop.example.org/cart:0:0-0 "Cookie without HttpOnly at GET https://shop.example.org/cart, in basket" snippet="Set-Cookie: ` + redact.Mark + `" content="web:GET basket" cwe="[1004]"`,
	},
	"checkov": {
		`checkov CKV_2 configuration high infra/main.tf:3:0-3 "bucket.a: Keep it private" snippet="acl = public" from="3" content="bucket.a\nacl = public" unrated="true"`,
		`checkov CKV_SECRET_2 secret low a.env:1:0-0 "A key" content="ab12"`,
		`checkov CKV_3 configuration medium main.tf:0:0-0 "bucket.a: Log it" content="bucket.a\n" suppressed="true"`,
	},
	"govulncheck": {
		`govulncheck GO-2099-1 vulnerability high go.mod:0:0-0 "moss v1.0.0 is affected by GO-2099-1: Panics" content="Go:moss" ids="[GO-2099-1 CVE-2099-6]" fixed="v1.0.1" match="A vulnerable function is called." unrated="true" flow="[{main.go 4 shop.main} { 0 moss.Parse}]"`,
		`govulncheck GO-2099-2 vulnerability low go.mod:0:0-0 "fig v2.0.0 is affected by GO-2099-2." content="Go:fig" ids="[GO-2099-2]" match="The module is required."`,
	},
	"cyclonedx": {
		`cyclonedx CVE-2099-7 vulnerability high :0:0-0 "The SBOM says \"not_affected\" of CVE-2099-7 in @leaf/fern 1.2.0." content="npm:@leaf/fern" suppressed="true" ids="[CVE-2099-7]" score="7.5"`,
	},
}

func TestEveryFormatIsToldByContentAndRead(t *testing.T) {
	for _, format := range report.Formats() {
		t.Run(format, func(t *testing.T) {
			r := read(t, fixture(t, format))
			var got []string
			for _, draft := range r.Drafts {
				got = append(got, describe(draft))
			}
			if want := wantDrafts[format]; !slices.Equal(got, want) {
				t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
			if c := r.Coverage; len(c) != 1 || c[0].Outcome != finding.Covered || c[0].Format != format || len(r.Drafts) > 0 && c[0].Scanner != r.Drafts[0].Scanner {
				t.Errorf("coverage is %+v", c)
			}
			if (format == "cyclonedx") != (string(r.SBOM) == fixture(t, format)) {
				t.Errorf("the SBOM is %q", r.SBOM)
			}
		})
	}
}

func TestRuleTextIsSentApartFromFindings(t *testing.T) {
	for format, want := range map[string]finding.Rule{
		"sarif":  {Scanner: "kestrel-lint", ID: "K1", Title: "Query from input", Help: "Use `?`."},
		"trivy":  {Scanner: "trivy", ID: "CVE-2099-3", Title: "Reads past a buffer", Help: "Long text."},
		"bearer": {Scanner: "bearer", ID: "ruby_logger", Title: "Leak to a log", Help: "Do not."},
	} {
		if rules := read(t, fixture(t, format)).Rules; !slices.Contains(rules, want) {
			t.Errorf("%s gives %v", format, rules)
		}
	}
}

func TestOtherLayoutsOfAFormat(t *testing.T) {
	for text, want := range map[string]string{
		`[{"Target":"a (alpine 3.1)","Vulnerabilities":[{"VulnerabilityID":"V","PkgName":"p","Severity":"LOW"}]}]`:                                   "trivy V vulnerability low :",
		`{"ClusterName":"","Resources":[{"Results":[{"Target":"Pod/a","Misconfigurations":[{"ID":"K"}]}],"Namespace":"n","Kind":"Pod","Name":"a"}]}`: "trivy K configuration high n/Pod/a:",
		`{"low":[{"cwe_ids":[],"id":"r","filename":"a.js"}]}`:                                                                                        "bearer r code low a.js:",
		`[{"DetectorName":"D","Raw":"x"}]`: "trufflehog D secret high :",
	} {
		if drafts := read(t, text).Drafts; len(drafts) != 1 || !strings.HasPrefix(describe(drafts[0]), want) {
			t.Errorf("%s gives %v", text, drafts)
		}
	}
}

func TestAFailedRunIsPartial(t *testing.T) {
	for text, problem := range map[string]string{
		sarif("t", "", "", `"invocations":[{"executionSuccessful":false}]`):                                                                           "run failed",
		sarif("t", "", "", `"invocations":[{"executionSuccessful":true,"toolExecutionNotifications":[{"level":"error","message":{"text":"Died"}}]}]`): "Died",
		sarif("t", "", "", `"externalPropertyFileReferences":{"results":[{}]}`):                                                                       "external files",
		`{"runs":[{"tool":{"driver":{"name":"t"}},"results":null}]}`:                                                                                  "no list of results",
		`{"runs":[{"tool":{"driver":{"name":"t"}}}]}`:                                                                                                 "no list of results",
		`{"runs":[]}`: "no run",
		`{"results":[],"errors":[{"level":"error","type":"Fatal error"}]}`:                    "Fatal error",
		`{"results":null,"errors":[]}`:                                                        "null",
		`{"errors":[{"filename":"./a.py","reason":"syntax"}],"generated_at":"","results":[]}`: "a.py: syntax",
		`{"Golang errors":{"p":[{"error":"no module"}]},"Issues":[],"Stats":{"files":1}}`:     "p: no module",
		`{"Issues":[],"Stats":{"files":0}}`:                                                   "no file was examined",
		`{"source":"Bearer","version":"1","findings":null,"errors":[{"error":"timed out"}]}`:  "timed out",
		`{"ClusterName":"","Resources":[{"Kind":"Pod","Name":"a","Error":"no image"}]}`:       "Pod/a: no image",
	} {
		c := read(t, text).Coverage[0]
		if c.Outcome != finding.Partial || c.Remedy == "" || !strings.Contains(strings.Join(c.Problems, "\n"), problem) {
			t.Errorf("%s gives %+v", text, c)
		}
	}
}

func TestWhatAToolLeftOutIsNoted(t *testing.T) {
	for format, want := range map[string]string{"grype": "left out: 1", "semgrep": "odd.py: PartialParsing"} {
		if c := read(t, fixture(t, format)).Coverage[0]; len(c.Unchecked) != 1 || !strings.Contains(c.Unchecked[0], want) {
			t.Errorf("%s gives %+v", format, c)
		}
	}
}

func TestMergeCoverageKeepsTheWorstOutcomeOfEachScanner(t *testing.T) {
	got := report.MergeCoverage([]finding.Coverage{
		{Scanner: "a", Outcome: finding.Covered, Version: "1", Files: 2},
		{Scanner: "b", Outcome: finding.NotApplicable},
		{Scanner: "a", Outcome: finding.Partial, Problems: []string{"x"}, Remedy: "y", Files: 3},
		{Scanner: "a", Outcome: finding.Covered},
		{Scanner: "b", Outcome: finding.Covered},
	})
	want := []finding.Coverage{
		{Scanner: "a", Outcome: finding.Partial, Version: "1", Files: 5, Problems: []string{"x"}, Remedy: "y"},
		{Scanner: "b", Outcome: finding.Covered},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
