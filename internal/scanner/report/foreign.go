package report

import (
	"strings"

	"vaglio/internal/model/fault"
)

// foreignFormat is a kind of file that teams are likely to bring and that Vaglio does not read.
type foreignFormat struct {
	name string
	// remedy says how to get a file that it does read.
	remedy string
	// marks tell a JSON document by its keys; see detect.
	marks []string
}

func (f *foreignFormat) refusal() error {
	return fault.ReportUnknown.New("The file is %s, which Vaglio does not read. %s", f.name, f.remedy)
}

const (
	remedySPDX  = "Ask the tool for SPDX 2 as JSON or for CycloneDX, as with `syft -o spdx-json` or `trivy --format cyclonedx`."
	remedySARIF = "Ask the tool for SARIF."
)

var spdx3 = foreignFormat{"an SPDX 3 document", remedySPDX, []string{"/@context /@graph"}}

var foreignJSON = []foreignFormat{
	spdx3,
	{"Syft's own JSON", "Run Syft with `-o cyclonedx-json`.", []string{"/artifactRelationships"}},
	{"ESLint's own JSON", "Run ESLint with `--format @microsoft/eslint-formatter-sarif`.", []string{"/*/filePath /*/messages"}},
	{"Brakeman's own JSON", "Run Brakeman with `-f sarif`.", []string{"/scan_info /warnings"}},
	{"KICS's own JSON", "Run KICS with `--report-formats sarif`.", []string{"/kics_version"}},
	{"tfsec's own JSON", "Run tfsec with `--format sarif`.", []string{"/results/*/long_id"}},
	{"Terrascan's own JSON", "Run Terrascan with `-o sarif`.", []string{"/results/violations", "/results/scan_summary"}},
	{"Kubescape's own JSON", "Run Kubescape with `--format sarif`.", []string{"/summaryDetails"}},
	{"Hadolint's own JSON", "Run Hadolint with `-f sarif`.", []string{"/*/code /*/column /*/file /*/level"}},
	{"zizmor's own JSON", "Run zizmor with `--format sarif`.", []string{"/*/ident /*/determinations"}},
	{"njsscan's own JSON", "Run njsscan with `--sarif`.", []string{"/njsscan_version"}},
	{"Nuclei's own JSON", "Run Nuclei with `-sarif-export FILE`.", []string{"/template-id", "/*/template-id"}},
	{"pip-audit's own JSON", "Run pip-audit with `-f cyclonedx-json`.", []string{"/dependencies /fixes"}},
	{"cargo-audit's own JSON", "Run `cargo audit --format sarif`.", []string{"/database /lockfile"}},
	{
		"Yarn's audit output", "Scan yarn.lock with `vaglio scan`, or with `osv-scanner --format json`.",
		[]string{"/type /data", "/value /children/Advisory", "/value /children/Issue"},
	},
	{"an answer of Snyk's REST API", "Run `snyk test --json`.", []string{"/jsonapi /data"}},
	{"an in-toto attestation", "Submit the document inside it, as from `jq .predicate`.", []string{"/predicateType", "/payloadType /payload"}},
	{"an OpenVEX document", "It holds decisions and no findings: import it into a scan with `vaglio decisions import`.", []string{"/@context /statements"}},
}

// foreignXML names XML documents by their root element.
var foreignXML = map[string]*foreignFormat{
	"OWASPZAPReport": {name: "ZAP's XML report", remedy: "Run ZAP's packaged scans with `-J FILE`, or choose the report template traditional-json."},
	"analysis":       {name: "Dependency-Check's XML report", remedy: "Run Dependency-Check with `--format JSON`."},
	"BugCollection":  {name: "SpotBugs's XML report", remedy: "Run SpotBugs with `-sarif`."},
	"pmd":            {name: "PMD's XML report", remedy: "Run PMD with `--format sarif`."},
	"RDF":            {name: "RDF, such as an SPDX document in XML", remedy: remedySPDX},
	"checkstyle":     {name: "a report in Checkstyle's XML", remedy: remedySARIF},
	"testsuites":     {name: "a report in JUnit's XML", remedy: remedySARIF},
	"testsuite":      {name: "a report in JUnit's XML", remedy: remedySARIF},
}

var spdxTagValue = foreignFormat{name: "an SPDX document in tag-value or YAML form", remedy: remedySPDX}

// signatures name files that are not JSON by their first bytes, in lower case.
var signatures = [][2]string{
	{"<!doctype html", "an HTML page"}, {"<html", "an HTML page"}, {"<", "HTML, or XML other than CycloneDX"},
	{"pk\x03\x04", "a zip archive"}, {"%pdf", "a PDF document"}, {"\x1f", "compressed twice"},
	{"{\x00", "UTF-16 without a byte order mark"},
	{"[\x00", "UTF-16 without a byte order mark"}, {"\x00{", "UTF-16 without a byte order mark"},
}

// notJSON refuses a file that begins with head and is no JSON document.
func notJSON(head []byte, at position) error {
	start := strings.ToLower(strings.TrimSpace(string(head)))
	if strings.Contains("\n"+start, "\nspdxversion:") {
		return spdxTagValue.refusal()
	}
	for _, signature := range signatures {
		if strings.HasPrefix(start, signature[0]) {
			return fault.ReportUnknown.New("The file is %s, not a JSON report, from line 1.", signature[1])
		}
	}
	return fault.ReportUnknown.New("The file does not begin as a JSON report does, at %s. "+
		"If log lines come before the report, have the tool write the report to a file of its own.", at)
}
