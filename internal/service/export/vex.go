package export

import (
	"bufio"
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
)

// vexStates has only what means the same in both. Accepting, exempting or ignoring a finding
// says neither that the product is affected nor that it is not.
var vexStates = map[finding.State]string{finding.NeedsReview: "in_triage", finding.FalsePositive: "false_positive", finding.Fixed: "resolved"}

type vexVulnerability struct {
	Ref        string         `json:"bom-ref"`
	ID         string         `json:"id"`
	Source     vexSource      `json:"source"`
	References []vexReference `json:"references,omitempty"`
	Ratings    [1]struct {
		Severity string  `json:"severity"`
		Score    float64 `json:"score,omitzero"`
	} `json:"ratings"`
	Description string        `json:"description"`
	Analysis    vexAnalysis   `json:"analysis,omitzero"`
	Affects     []vexAffected `json:"affects"`
	Properties  []vexProperty `json:"properties"`
}

type vexSource struct {
	Name string `json:"name"`
}

type vexReference struct {
	ID     string    `json:"id"`
	Source vexSource `json:"source"`
}

type vexAffected struct {
	Ref string `json:"ref"`
}

type vexAnalysis struct {
	State         string   `json:"state,omitzero"`
	Justification string   `json:"justification,omitzero"`
	Response      []string `json:"response,omitzero"`
	Detail        string   `json:"detail,omitzero"`
	LastUpdated   string   `json:"lastUpdated"`
}

type vexProperty struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// vexPackage includes the path, because a decision on a package in one place says nothing of another place.
type vexPackage struct{ name, version, purl, path string }

type vexComponent struct {
	Type       string         `json:"type"`
	Ref        string         `json:"bom-ref"`
	Name       string         `json:"name"`
	Version    string         `json:"version,omitzero"`
	PURL       string         `json:"purl,omitzero"`
	Properties [1]vexProperty `json:"properties"`
}

// writeVEX lists the dependencies' vulnerabilities, the undecided ones without an analysis.
func writeVEX(ctx context.Context, w *bufio.Writer, from source) error {
	from.findings = from.findings.Only(facet.Category, string(finding.Vulnerability))
	links, err := newBOMLinks(ctx, from)
	if err != nil {
		return err
	}
	d := newDocument(w)
	d.member("bomFormat", "CycloneDX")
	d.member("specVersion", "1.6")
	d.member("version", 1)
	d.member("metadata", object{
		"timestamp": timestamp(time.Now()),
		"component": object{"type": "application", "name": from.scan.Project},
		"properties": []vexProperty{
			{"vaglio:scan", strconv.FormatInt(from.scan.ID, 10)}, {"vaglio:status", string(from.scan.Status)}, {"vaglio:branch", from.scan.Branch}, {"vaglio:commit", from.scan.Commit},
		},
	})
	if !from.complete() {
		d.member("compositions", []object{{"aggregate": "incomplete"}})
	}
	var packages []vexPackage
	numbers := map[vexPackage]int{}
	d.array("vulnerabilities", func() error {
		var entry vexVulnerability
		return from.each(ctx, func(f *apitype.Finding) error {
			affected := vexPackage{cmp.Or(f.Metadata.Package, f.Path, "unknown"), f.Metadata.Version, f.Metadata.PURL, f.Path}
			number, known := numbers[affected]
			if !known {
				number, numbers[affected], packages = len(packages), len(packages), append(packages, affected)
			}
			entry.describe(f, packageRef(number))
			entry.Affects = links.appendTo(entry.Affects, f, f.Rule)
			_ = d.value(&entry)
			for _, alias := range aliasesToRepeat(f) {
				repeated := entry.underAlias(alias)
				repeated.Affects = links.appendTo(repeated.Affects, f, alias)
				_ = d.value(&repeated)
			}
			return d.err
		})
	})
	d.array("components", func() error {
		for number, p := range packages {
			_ = d.value(&vexComponent{"library", packageRef(number), p.name, p.version, p.purl, [1]vexProperty{{"vaglio:path", p.path}}})
		}
		return d.err
	})
	return d.tokens(jsontext.EndObject)
}

func packageRef(number int) string { return "package-" + strconv.Itoa(number) }

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// describe overwrites the entry and reuses its memory.
func (v *vexVulnerability) describe(f *apitype.Finding, affected string) {
	*v = vexVulnerability{
		Ref: "finding-" + strconv.FormatInt(f.ID, 10), ID: f.Rule, Source: sourceOf(f.Rule), Description: f.Message,
		References: v.References[:0], Affects: append(v.Affects[:0], vexAffected{affected}),
		Properties: append(v.Properties[:0], vexProperty{"vaglio:state", string(f.State)}),
	}
	for _, alias := range aliasesOf(f) {
		v.References = append(v.References, vexReference{alias, sourceOf(alias)})
	}
	v.Ratings[0].Severity, v.Ratings[0].Score = string(f.Severity), f.Metadata.Score
	if f.Metadata.Unrated {
		v.Ratings[0].Severity = "unknown"
	}
	if decision := f.Decision; decision != nil && f.State != finding.Open {
		name, decidedAt := decision.Decider()
		v.Analysis = vexAnalysis{State: vexStates[f.State], Detail: decision.Reason, LastUpdated: timestamp(decidedAt)}
		if why, given := justificationOf(f); given {
			v.Analysis.State, v.Analysis.Justification = "not_affected", why.cycloneDX
		}
		if f.State == finding.AcceptedRisk {
			v.Analysis.Response = []string{"will_not_fix"}
		}
		v.Properties = append(v.Properties, vexProperty{"vaglio:decided_by", name})
		if decision.ExpiresAt != nil {
			v.Properties = append(v.Properties, vexProperty{"vaglio:expires_at", timestamp(*decision.ExpiresAt)})
		}
	}
	v.Properties = append(v.Properties, vexProperty{"vaglio:scanner", f.Scanner})
}

// underAlias is the entry under another id, for the readers that look at no references.
func (v *vexVulnerability) underAlias(alias string) vexVulnerability {
	repeated := *v
	repeated.Ref, repeated.ID, repeated.Source = v.Ref+"-"+alias, alias, sourceOf(alias)
	repeated.References, repeated.Affects = []vexReference{{v.ID, v.Source}}, []vexAffected{v.Affects[0]}
	repeated.Properties = append(slices.Clip(v.Properties), vexProperty{"vaglio:alias_of", v.ID})
	return repeated
}

// aliasesToRepeat returns the CVE ids of a finding that was ruled out or fixed. Trivy and Dependency-Track know most advisories by those.
func aliasesToRepeat(f *apitype.Finding) []string {
	if f.State != finding.FalsePositive && f.State != finding.Fixed {
		return nil
	}
	return slices.DeleteFunc(aliasesOf(f), func(alias string) bool { return !strings.HasPrefix(alias, "CVE-") })
}

func aliasesOf(f *apitype.Finding) []string {
	return slices.DeleteFunc(slices.Clone(f.Metadata.Advisories), func(id string) bool { return id == f.Rule })
}

// sourceOf names an advisory's database as Dependency-Track does, which skips an entry whose source it does not know.
func sourceOf(id string) vexSource {
	prefix, _, _ := strings.Cut(id, "-")
	return vexSource{cmp.Or(advisorySources[prefix], "OSV")}
}

var advisorySources = map[string]string{"CVE": "NVD", "GHSA": "GITHUB", "SNYK": "SNYK", "sonatype": "OSSINDEX"}
