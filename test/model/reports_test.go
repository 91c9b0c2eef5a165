package model

import (
	"encoding/json"
	"fmt"
	"strings"

	"vaglio/internal/testkit/apptest"
)

var pipelines = []pipeline{{"lint", "repository"}, {"audit", "api"}, {"audit", "worker"}, {"trivy", "image"}, {"grype", "image"}}

func (p pipeline) findsDependencies() bool { return p.target == "image" }

func (p pipeline) format() string {
	if p.findsDependencies() {
		return p.scanner
	}
	return "sarif"
}

type object = map[string]any

func advisoryID(number int) string { return fmt.Sprint("CVE-2099-", 1000+number) }

// label is how a finding is told from the others of its scan: by its code, or by its advisory.
func (p problem) label() string {
	if p.dependency {
		return advisoryID(p.number)
	}
	return fmt.Sprintf("call_%d()", p.number)
}

// report writes what the scan's pipeline would upload. Only SARIF can say that its run failed.
func report(s *scan) []byte {
	if s.status == "failed" {
		return []byte("<html>Bad gateway</html>")
	}
	var results []apptest.Finding
	entries := []object{}
	for _, f := range s.findings {
		name, severity := fmt.Sprint("library-", f.number), strings.ToUpper(f.severity)
		switch s.scanner {
		case "trivy":
			entries = append(entries, object{"VulnerabilityID": f.label(), "PkgName": name, "InstalledVersion": "1.0", "Severity": severity})
		case "grype":
			entries = append(entries, object{"vulnerability": object{"id": f.label(), "severity": severity}, "artifact": object{"name": name, "version": "1.0", "type": "python"}})
		default:
			level := map[string]string{"high": "error", "low": "note"}[f.severity]
			results = append(results, apptest.Finding{Tool: s.scanner, Path: f.path, Level: level, Line: 1 + f.number + int(s.id%3), Snippet: f.label()})
		}
	}
	var document object
	switch s.scanner {
	case "trivy":
		document = object{"SchemaVersion": 2, "ArtifactName": ".", "Results": []object{{"Target": "requirements.txt", "Type": "pip", "Vulnerabilities": entries}}}
	case "grype":
		document = object{"matches": entries, "descriptor": object{"name": "grype"}}
	default:
		_ = json.Unmarshal(apptest.SARIF(results...), &document)
		run := document["runs"].([]any)[0].(object)
		run["tool"].(object)["driver"].(object)["name"] = s.scanner
		run["invocations"] = []object{{"executionSuccessful": s.status == "completed"}}
	}
	encoded, _ := json.Marshal(document)
	return encoded
}
