package gate

import (
	"fmt"
	"slices"
	"strings"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/language"
)

// maxNamedInScope is how many scanners, languages or gaps a line of Scope.Lines names before it counts the rest.
const maxNamedInScope = 8

// Scope says what a verdict covers and what it leaves out.
type Scope struct {
	Examined []Examined `json:"examined"`
	// UnanalysedLanguages are in the source tree, and no scanner analysed their code. The search for secrets does not count.
	UnanalysedLanguages []string `json:"unanalysed_languages"`
	// LanguagesKnown is false when no source tree was seen, or when its languages were not recorded.
	LanguagesKnown bool `json:"languages_known"`
	// AcceptedGaps names the unchecked dependencies that a maintainer accepted.
	AcceptedGaps []string `json:"accepted_gaps"`
}

// Examined is what one scanner looked at. A count is zero where the scanner gave none.
type Examined struct {
	Scanner  string `json:"scanner"`
	Uploaded bool   `json:"uploaded"`
	Partial  bool   `json:"partial"`
	Files    int    `json:"files"`
	Packages int    `json:"packages"`
}

// ScopeOf returns the scope of the coverage of one scan, or of several scans together.
func ScopeOf(coverage []finding.Coverage) Scope {
	scope := Scope{Examined: []Examined{}, UnanalysedLanguages: []string{}, AcceptedGaps: []string{}}
	var analysed []string
	for _, c := range coverage {
		scope.LanguagesKnown = scope.LanguagesKnown || c.TreeLanguages != nil
		scope.UnanalysedLanguages = language.Add(scope.UnanalysedLanguages, c.TreeLanguages...)
		for _, gap := range c.Gaps {
			if gap.Accepted {
				scope.AcceptedGaps = append(scope.AcceptedGaps, gap.Name)
			}
		}
		if c.Outcome == finding.Covered || c.Outcome == finding.Partial {
			scope.addExamined(c)
			analysed = language.Add(analysed, c.Languages...)
		}
	}
	scope.UnanalysedLanguages = slices.DeleteFunc(scope.UnanalysedLanguages, func(name string) bool { return slices.Contains(analysed, name) })
	slices.Sort(scope.AcceptedGaps)
	scope.AcceptedGaps = slices.Compact(scope.AcceptedGaps)
	return scope
}

// addExamined keeps one entry for a scanner that examined several targets.
func (s *Scope) addExamined(c finding.Coverage) {
	uploaded := c.Format != ""
	at := slices.IndexFunc(s.Examined, func(e Examined) bool { return e.Scanner == c.Scanner && e.Uploaded == uploaded })
	if at < 0 {
		at = len(s.Examined)
		s.Examined = append(s.Examined, Examined{Scanner: c.Scanner, Uploaded: uploaded})
	}
	examined := &s.Examined[at]
	examined.Partial = examined.Partial || c.Outcome == finding.Partial
	examined.Files += c.Files
	examined.Packages += c.Packages
}

// Lines words the scope in up to three short sentences. They hold names from the input, so escape them for display.
func (s Scope) Lines() []string {
	var lines []string
	if len(s.Examined) > 0 {
		scanners := make([]string, len(s.Examined))
		for i, examined := range s.Examined {
			scanners[i] = examined.describe()
		}
		lines = append(lines, "Covers: "+shortList(scanners)+".")
	}
	// The matcher counts the files that an SBOM names, whether or not the scan had them.
	sawSource := slices.ContainsFunc(s.Examined, func(e Examined) bool { return !e.Uploaded && e.Files > 0 && e.Scanner != "dependencies" })
	if len(s.UnanalysedLanguages) > 0 {
		lines = append(lines, "No engine analysed the code in: "+shortList(s.UnanalysedLanguages)+".")
	} else if sawSource && !s.LanguagesKnown {
		lines = append(lines, "This scan did not record which languages were analysed.")
	}
	if len(s.AcceptedGaps) > 0 {
		lines = append(lines, "Accepted gaps: "+shortList(s.AcceptedGaps)+".")
	}
	return lines
}

func (e Examined) describe() string {
	name := e.Scanner
	if e.Uploaded {
		name += " report"
	}
	var details []string
	if e.Packages > 0 {
		details = append(details, plural(e.Packages, "package"))
	} else if e.Files > 0 {
		details = append(details, plural(e.Files, "file"))
	}
	if e.Partial {
		details = append(details, "in part")
	}
	if len(details) == 0 {
		return name
	}
	return name + " (" + strings.Join(details, ", ") + ")"
}

func shortList(names []string) string {
	if len(names) <= maxNamedInScope {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamedInScope], ", "), len(names)-maxNamedInScope)
}
