package osv

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/rating"
	"vaglio/internal/scanner/sbom"
)

const maxTitleRunes = 160

func labelOf(component *sbom.Component, id identity) string {
	_, version := shown(component, id)
	return component.Name + " " + version
}

// emit hands the sink the vulnerability's rule, and a draft for each file that declares the package.
func (m *matching) emit(in *installed, v *vulnerability, upgrade string) error {
	rule, lead, isMalware := v.rule(), v.hits[0], rating.IsMalware(v.ids)
	if isMalware && !in.listed {
		return nil // An SBOM's subject is the project itself. Malware of that name is someone else's imitation of it.
	}
	if !m.ruled[rule.ID] {
		m.ruled[rule.ID] = true
		if err := m.sink.Rule(rule); err != nil {
			return err
		}
	}
	sentence := rule.Title
	if !strings.HasSuffix(sentence, "…") {
		sentence += "."
	}
	advice := "The advisory names no fixed version."
	if isMalware {
		advice = rating.MalwareAdvice
	} else if v.fixed != "" {
		advice = "Fixed in " + v.fixed + "."
	}
	for _, path := range slices.Sorted(maps.Keys(in.components)) {
		component := in.components[path]
		_, version := shown(component, in.identity)
		place := component.Places[path]
		draft := finding.Draft{Content: in.registry.name + " " + in.name, Finding: finding.Finding{
			Scanner:  Scanner,
			Rule:     rule.ID,
			Category: finding.Vulnerability,
			Path:     path,
			Line:     place.Line,
			Message:  fmt.Sprintf("%s: %s %s", labelOf(component, in.identity), sentence, advice),
			Metadata: finding.Metadata{
				CWE:          v.weaknesses(),
				Advisories:   v.advisoryIDs(),
				Ecosystem:    in.registry.name,
				Package:      component.Name,
				Version:      component.Version,
				PURL:         component.PURL,
				FixedVersion: v.fixed,
				Dependency:   finding.Dependency{Relation: place.Relation, Via: place.Via(), Development: place.Development, UpgradeTo: upgrade},
				Match:        fmt.Sprintf("%s %s (%s)", version, lead.why, lead.ID),
				HelpURL:      "https://osv.dev/vulnerability/" + url.PathEscape(rule.ID),
			},
		}}
		v.rated.Apply(&draft.Finding)
		if isMalware {
			rating.ApplyMalware(&draft.Finding)
		}
		if place.Origin == sbom.LowestVersion {
			asLowestVersion(&draft.Finding)
		}
		if err := m.sink.Finding(&draft); err != nil {
			return err
		}
		m.findings++
	}
	return nil
}

// asLowestVersion is for the go line of a go.mod. Any later Go may build the module, so the flaw is only possible.
func asLowestVersion(f *finding.Finding) {
	if f.Severity.Rank() < finding.Low.Rank() {
		f.Severity, f.Metadata.Unrated = finding.Low, false
	}
	f.Message += " This is only the lowest Go that the module accepts; a toolchain line or the build's SBOM names the real one."
}

func (v *vulnerability) rule() finding.Rule {
	var summary, details string
	for _, h := range v.hits {
		summary, details = cmp.Or(summary, strings.TrimSpace(h.Summary)), cmp.Or(details, strings.TrimSpace(h.Details))
	}
	// Most of PyPI's records have no summary.
	paragraph, _, _ := strings.Cut(finding.SkipPreamble(details), "\n\n")
	sentence, _, _ := strings.Cut(strings.Join(strings.Fields(paragraph), " "), ". ")
	title := strings.TrimRight(cmp.Or(summary, sentence, v.ids[0]), ".")
	if runes := []rune(title); len(runes) > maxTitleRunes {
		title = strings.TrimSpace(string(runes[:maxTitleRunes-1])) + "…"
	}
	return finding.Rule{Scanner: Scanner, ID: v.ids[0], Title: title, Help: cmp.Or(details, summary)}
}

// advisoryIDs returns its own ids, and then the CVEs that a bulletin fixes.
func (v *vulnerability) advisoryIDs() []string {
	ids := slices.Clone(v.ids)
	for _, h := range v.hits {
		ids = append(ids, slices.DeleteFunc(slices.Clone(h.Fixes), func(id string) bool { return slices.Contains(v.ids, id) })...)
	}
	return ids
}

func (v *vulnerability) weaknesses() (numbers []int) {
	for _, h := range v.hits {
		numbers = append(numbers, h.CWE...)
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}
