package export_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	cyclonedx "github.com/CycloneDX/cyclonedx-go"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/testkit/apptest"
)

func TestSARIFHasWhatGitHubNeeds(t *testing.T) {
	w := start(t)
	id := w.scanOf([]byte(awkward), apptest.SARIF(apptest.Finding{Level: "note"}, apptest.Finding{Level: "error", Line: 2}))
	type location struct {
		PhysicalLocation struct{ ArtifactLocation struct{ URI string } }
	}
	log := valid[struct {
		Runs []struct {
			Tool struct {
				Driver struct {
					Rules []struct {
						ID                    string
						FullDescription, Help struct{ Text string }
						Properties            map[string]any
					}
				}
			}
			Results []struct {
				RuleID                      string
				Locations, RelatedLocations []location
				PartialFingerprints         struct{ PrimaryLocationLineHash string }
			}
		}
	}](w, id, "sarif")
	scores := map[string]any{}
	for _, run := range log.Runs {
		for _, rule := range run.Tool.Driver.Rules {
			if rule.FullDescription.Text != "" && rule.Help.Text != "" {
				scores[rule.ID] = rule.Properties["security-severity"]
			}
		}
		for _, result := range run.Results {
			for _, place := range append(result.RelatedLocations, result.Locations[0]) {
				if place.PhysicalLocation.ArtifactLocation.URI == "" || result.PartialFingerprints.PrimaryLocationLineHash == "" {
					t.Errorf("got %+v", result)
				}
			}
		}
	}
	if got := fmt.Sprint(scores); got != "map[nowhere:<nil> rule:8.0 taint:5.5]" {
		t.Errorf("the rules have %s", got)
	}
}

func TestVEXPointsIntoTheSBOMOnlyWhereThatIsTrue(t *testing.T) {
	w := start(t)
	match := func(id, alias, name string) string {
		return fmt.Sprintf(`{"vulnerability": {"id": %q, "severity": "High"}, "relatedVulnerabilities": [{"id": %q}],
			"artifact": {"name": %q, "version": "1.0.0", "type": "npm", "purl": "pkg:npm/%[3]s@1.0.0", "locations": [{"path": "/%[3]s/package-lock.json"}]}}`, id, alias, name)
	}
	report := `{"matches": [` + match("GHSA-2222-3333-4444", "CVE-2099-1001", "a") + "," + match("CVE-2099-1002", "", "b") + "," + match("CVE-2099-1002", "", "c") +
		`], "source": {"type": "directory", "target": "."}, "descriptor": {"name": "grype"}}`
	components := `{"bomFormat": "CycloneDX", "specVersion": "1.6", "components": [
		{"bom-ref": "ref a", "type": "library", "name": "a", "version": "1.0.0", "purl": "pkg:npm/a@1.0.0"},
		{"bom-ref": "b", "type": "library", "name": "b", "version": "1.0.0", "purl": "pkg:npm/b@1.0.0"}]}`
	id := w.Wait(w.Submit("shop", apitype.Submission{Commit: "abc123"}, []byte(report), []byte(components)).ID).ID
	for _, f := range w.findings(id)[:2] {
		_, err := w.Review.Decide(t.Context(), auth.Operator(), review.Expected{ID: f.ID, Revision: 1},
			review.Choice{State: finding.FalsePositive, Reason: "code_not_reachable: Only tests call it."})
		apptest.Check(t, err)
	}
	file, err := w.Scans.SBOM(t.Context(), auth.Operator(), id)
	apptest.Check(t, err)
	defer file.Close()
	var sbom cyclonedx.BOM
	apptest.Check(t, json.NewDecoder(file).Decode(&sbom))
	if subject := sbom.Metadata.Component; subject.Name != "shop" || subject.Version != "abc123" || len(*sbom.Components) != 2 {
		t.Errorf("the SBOM describes %+v", subject)
	}
	var got []string
	for _, v := range *valid[cyclonedx.BOM](w, id, "vex").Vulnerabilities {
		if v.Analysis == nil {
			continue
		}
		line := fmt.Sprint(v.Source.Name, " ", v.ID, " ", v.Analysis.State, " ", v.Analysis.Justification)
		for _, affected := range (*v.Affects)[1:] {
			link, err := cyclonedx.ParseBOMLink(affected.Ref)
			if apptest.Check(t, err); link.SerialNumber() == sbom.SerialNumber && link.Version() == sbom.Version {
				line += " -> " + link.Reference()
			}
		}
		got = append(got, line)
	}
	// The last has no link, because its advisory is still open on another package.
	want := "GITHUB GHSA-2222-3333-4444 not_affected code_not_reachable -> ref a\nNVD CVE-2099-1001 not_affected code_not_reachable -> ref a\nNVD CVE-2099-1002 not_affected code_not_reachable"
	if strings.Join(got, "\n") != want {
		t.Errorf("got %q", got)
	}
	openVEX := string(w.export(id, "openvex"))
	if strings.Count(openVEX, `"status":"not_affected","justification":"vulnerable_code_not_in_execute_path"`) != 2 ||
		!strings.Contains(openVEX, `"aliases":["CVE-2099-1001"]},"products":[{"@id":"pkg:npm/a@1.0.0"}]`) {
		t.Errorf("got %s", openVEX)
	}
}
