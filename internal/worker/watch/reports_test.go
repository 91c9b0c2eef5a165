package watch_test

import (
	"fmt"
	"testing"

	"vaglio/internal/model/finding"
)

// severities returns the number of findings of each severity, the worst first.
func (w world) severities(report string) (counts []int) {
	ended := w.Wait(w.Submit("shop", onMain, []byte(report)).ID)
	w.equal("the status", ended.Status, "completed")
	for _, severity := range finding.Severities {
		counts = append(counts, ended.Summary.CountedAll.Severities[severity])
	}
	return counts
}

func TestOneVulnerabilityIsOneFindingWithItsSourcesRating(t *testing.T) {
	w := newWorld(t)
	w.activate(leftPad, rightPad)
	sbom := `{"bomFormat": "CycloneDX", "specVersion": "1.5", "components": [{"bom-ref": "p", "name": %[1]q, "version": "1.0.0", "purl": "pkg:npm/%[1]s@1.0.0"}],
		"vulnerabilities": [{"id": %[2]q, "ratings": [{"severity": "critical"}], "affects": [{"ref": "p"}]}]}`
	w.equal("an SBOM's entry that the matcher repeats", w.severities(fmt.Sprintf(sbom, "left", "CVE-2030-1111")), "[1 0 0 0 0]")
	w.equal("one that is rated worse", w.severities(fmt.Sprintf(sbom, "right", "TEST-2")), "[1 1 0 0 0]")

	w.equal("Grype's aliases, rated low", w.severities(`{"descriptor": {"name": "grype"}, "matches": [
		{"vulnerability": {"id": "GHSA-aaaa", "severity": "Low", "cvss": [{"version": "3.1", "metrics": {"baseScore": 9.8}}]},
			"relatedVulnerabilities": [{"id": "CVE-2030-2"}], "artifact": {"name": "a", "version": "1", "type": "npm"}},
		{"vulnerability": {"id": "CVE-2030-2", "severity": "Low"}, "artifact": {"name": "a", "version": "1", "type": "npm"}}]}`), "[0 0 0 1 0]")

	w.equal("osv-scanner's malware, called, uncalled and unmaintained", w.severities(`{"results": [{"source": {"path": "go.mod"}, "packages": [{
		"package": {"name": "a", "version": "1", "ecosystem": "Go"},
		"vulnerabilities": [{"id": "MAL-2030-1"}, {"id": "GO-1"}, {"id": "GO-2"},
			{"id": "RUSTSEC-1", "affected": [{"package": {"name": "a"}, "database_specific": {"informational": "unmaintained"}}]}],
		"groups": [{"ids": ["GO-1"], "experimental_analysis": {"GO-1": {"called": true}}}, {"ids": ["GO-2"], "experimental_analysis": {"GO-2": {"called": false}}}]}]}]}`), "[1 1 0 1 1]")
}
