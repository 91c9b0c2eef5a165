package decisionimport

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"vaglio/internal/model/finding"
	"vaglio/internal/service/export"
)

var cycloneDXStates = map[text]finding.State{
	"not_affected": finding.FalsePositive, "false_positive": finding.FalsePositive,
	"resolved": finding.Fixed, "resolved_with_pedigree": finding.Fixed, "in_triage": finding.NeedsReview,
}

type cycloneDXDocument struct {
	Format   text `json:"bomFormat"`
	Metadata struct {
		Subject cycloneDXComponent `json:"component"`
	} `json:"metadata"`
	Components      list[cycloneDXComponent]     `json:"components"`
	Vulnerabilities list[cycloneDXVulnerability] `json:"vulnerabilities"`
}

type cycloneDXComponent struct {
	Ref        text                     `json:"bom-ref"`
	Name       text                     `json:"name"`
	Version    text                     `json:"version"`
	PURL       text                     `json:"purl"`
	Properties list[property]           `json:"properties"`
	Components list[cycloneDXComponent] `json:"components"`
}

type cycloneDXVulnerability struct {
	ID         text             `json:"id"`
	References list[identified] `json:"references"`
	Analysis   struct {
		State         text   `json:"state"`
		Justification text   `json:"justification"`
		Response      []text `json:"response"`
		Detail        text   `json:"detail"`
		LastUpdated   text   `json:"lastUpdated"`
	} `json:"analysis"`
	Affects list[struct {
		Ref      text `json:"ref"`
		Versions list[struct {
			Version text `json:"version"`
			Range   text `json:"range"`
		}] `json:"versions"`
	}] `json:"affects"`
	Properties list[property] `json:"properties"`
}

type property struct {
	Name  text `json:"name"`
	Value text `json:"value"`
}

func valueOf(properties list[property], name text) text {
	if at := slices.IndexFunc(properties, func(p property) bool { return p.Name == name }); at >= 0 {
		return properties[at].Value
	}
	return ""
}

// affected is the package and the place that a reference stands for. Both are empty for the product as a whole.
type affected struct {
	dependency dependency
	path       string
}

func indexComponents(byRef map[text]affected, components list[cycloneDXComponent]) {
	for _, c := range components {
		byRef[c.Ref] = affected{newDependency(c.Name, c.Version, c.PURL), string(valueOf(c.Properties, "vaglio:path"))}
		indexComponents(byRef, c.Components)
	}
}

func (d cycloneDXDocument) addTo(f *file) {
	byRef := map[text]affected{}
	indexComponents(byRef, d.Components)
	byRef[d.Metadata.Subject.Ref] = affected{}
	for _, v := range d.Vulnerabilities {
		// Vaglio's own export repeats a statement under its aliases, and its component as links, for other readers.
		if valueOf(v.Properties, "vaglio:alias_of") != "" {
			continue
		}
		if valueOf(v.Properties, "vaglio:state") != "" {
			v.Affects = v.Affects[:min(len(v.Affects), 1)]
		}
		e := v.entry()
		if len(v.Affects) == 0 {
			f.add(e)
		}
		for _, affects := range v.Affects {
			target := resolve(byRef, affects.Ref)
			e.dependency, e.path = target.dependency, target.path
			if len(affects.Versions) == 0 || e.dependency.name == "" || e.dependency.version != "" {
				f.add(e)
				continue
			}
			for _, listed := range affects.Versions {
				// A range equals no version, so that the entry is shown as unmatched.
				e.dependency.version = string(cmp.Or(listed.Version, listed.Range))
				f.add(e)
			}
		}
	}
}

// resolve also reads a BOM-Link or a reference that is a package URL. Any other becomes a name that no package has.
func resolve(byRef map[text]affected, ref text) affected {
	if _, fragment, found := strings.Cut(string(ref), "#"); found && strings.HasPrefix(string(ref), "urn:cdx:") {
		unescaped, _ := url.PathUnescape(fragment)
		ref = text(cmp.Or(unescaped, fragment))
	}
	if known, found := byRef[ref]; found {
		return known
	}
	if strings.HasPrefix(string(ref), "pkg:") {
		return affected{dependency: newDependency("", "", ref)}
	}
	return affected{dependency: dependency{name: string(ref)}}
}

func (v cycloneDXVulnerability) entry() entry {
	ids, analysis := []text{v.ID}, v.Analysis
	for _, reference := range v.References {
		ids = append(ids, reference.ID)
	}
	state := cmp.Or(cycloneDXStates[analysis.State], finding.Open)
	if state == finding.Open && (slices.Contains(analysis.Response, "will_not_fix") || slices.Contains(analysis.Response, "can_not_fix")) {
		state = finding.AcceptedRisk
	}
	return entry{
		names: names(ids...), scanner: string(valueOf(v.Properties, "vaglio:scanner")), source: "CycloneDX VEX",
		state: stateOr(valueOf(v.Properties, "vaglio:state"), state), reason: justified(analysis.Justification, analysis.Detail),
		by: string(valueOf(v.Properties, "vaglio:decided_by")), at: string(analysis.LastUpdated), expiresAt: parseExpiry(valueOf(v.Properties, "vaglio:expires_at")),
	}
}

// justified begins a reason with its VEX justification, from where the exports read it again.
func justified(justification, detail text) string {
	if justification == "" {
		return string(detail)
	}
	if export.HasJustification(string(detail)) {
		return string(detail)
	}
	return strings.TrimSpace(string(justification + ": " + detail))
}
