package export

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
)

// maxSharedLinks bounds the links that the entries of one advisory all repeat.
const maxSharedLinks = 50

// bomLinks point from a VEX entry into the scan's SBOM, which is the only reference that Trivy follows.
// Dependency-Track takes such a link for the whole project, so a decision gets links only if it holds for all findings of its advisory.
type bomLinks struct {
	byPURL map[string][]string
	// byAdvisory serves Trivy, which reads just one entry for each advisory.
	byAdvisory map[string][]string
	states     agreement[string]
}

type sbomComponent struct {
	Ref        string          `json:"bom-ref"`
	PURL       string          `json:"purl"`
	Components []sbomComponent `json:"components"`
}

// newBOMLinks gives no links for a scan without an SBOM, or with one from before SBOMs had serial numbers.
func newBOMLinks(ctx context.Context, from source) (bomLinks, error) {
	links := bomLinks{map[string][]string{}, map[string][]string{}, agreement[string]{}}
	if !from.scan.HasSBOM || from.findings.Total == 0 {
		return links, nil
	}
	file, err := from.openSBOM(ctx)
	if err != nil {
		return links, err
	}
	defer file.Close()
	var sbom struct {
		Serial     string          `json:"serialNumber"`
		Components []sbomComponent `json:"components"`
	}
	if err := json.UnmarshalRead(file, &sbom); err != nil || sbom.Serial == "" {
		return links, err
	}
	links.index("urn:cdx:"+strings.TrimPrefix(sbom.Serial, "urn:uuid:")+"/1#", sbom.Components)
	return links, from.eachVulnerability(ctx, func(f *apitype.Finding, id string) {
		links.states.add(id, f.State)
		for _, link := range links.of(f) {
			if shared := links.byAdvisory[id]; f.State != finding.Open && len(shared) < maxSharedLinks && !slices.Contains(shared, link) {
				links.byAdvisory[id] = append(shared, link)
			}
		}
	})
}

func (l bomLinks) index(prefix string, components []sbomComponent) {
	for _, c := range components {
		if purl := withoutQualifiers(c.PURL); purl != "" && len(l.byPURL[purl]) < maxSharedLinks {
			l.byPURL[purl] = append(l.byPURL[purl], prefix+url.QueryEscape(c.Ref))
		}
		l.index(prefix, c.Components)
	}
}

func withoutQualifiers(purl string) string {
	purl, _, _ = strings.Cut(purl, "?")
	return purl
}

func (l bomLinks) of(f *apitype.Finding) []string {
	return l.byPURL[withoutQualifiers(f.Metadata.PURL)]
}

// appendTo adds the links for a finding's entry under that id.
func (l bomLinks) appendTo(affects []vexAffected, f *apitype.Finding, id string) []vexAffected {
	if f.State != finding.Open && l.states[id] != f.State {
		return affects
	}
	links := l.of(f)
	if f.State != finding.Open {
		links = slices.Concat(links, l.byAdvisory[id])
	}
	for _, link := range links {
		if !slices.Contains(affects, vexAffected{link}) {
			affects = append(affects, vexAffected{link})
		}
	}
	return affects
}
