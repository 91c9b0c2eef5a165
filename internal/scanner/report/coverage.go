package report

import (
	"cmp"
	"slices"
	"strings"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/language"
)

const (
	maxProblems     = 20
	maxProblemBytes = 4 << 10
	moreProblems    = "The report lists more problems than are shown here."
)

// outcomesWorstLast orders outcomes for merging. One that is not listed is the worst of all.
var outcomesWorstLast = []finding.Outcome{finding.NotApplicable, finding.Covered, finding.Partial, finding.Missing, finding.TimedOut, finding.Failed}

func badness(outcome finding.Outcome) uint { return uint(slices.Index(outcomesWorstLast, outcome)) }

// MergeCoverage gives one entry for each scanner, in order of first appearance. The worst outcome wins and counts add up.
func MergeCoverage(all []finding.Coverage) []finding.Coverage {
	var merged []finding.Coverage
	var targets []targetSet
	places := map[string]int{}
	for _, next := range all {
		place, seen := places[next.Scanner]
		if !seen {
			place = len(merged)
			places[next.Scanner] = place
			merged = append(merged, finding.Coverage{Scanner: next.Scanner, Outcome: next.Outcome, Isolation: next.Isolation})
			targets = append(targets, targetSet{})
		}
		targets[place].add(next.Target)
		c := &merged[place]
		if badness(next.Outcome) > badness(c.Outcome) {
			c.Outcome, c.Remedy = next.Outcome, cmp.Or(next.Remedy, c.Remedy)
		}
		c.Version, c.Format, c.Remedy = cmp.Or(c.Version, next.Version), cmp.Or(c.Format, next.Format), cmp.Or(c.Remedy, next.Remedy)
		c.Generation = max(c.Generation, next.Generation)
		c.Languages = language.Add(c.Languages, next.Languages...)
		c.Files += next.Files
		c.Packages += next.Packages
		c.Findings += next.Findings
		c.Millis += next.Millis
		c.Problems, c.Unchecked = addNotes(c.Problems, next.Problems...), addNotes(c.Unchecked, next.Unchecked...)
	}
	for i := range merged {
		merged[i].Target = targets[i].String()
	}
	return merged
}

// addNotes appends to a bounded list of problems, without repeats.
func addNotes(notes []string, more ...string) []string {
	for _, note := range more {
		if len(notes) >= maxProblems {
			note = moreProblems
		}
		if len(note) > maxProblemBytes {
			// Cutting between words leaves no half of a secret, which redaction would miss.
			note = note[:strings.LastIndexAny(note[:maxProblemBytes], " \n")+1] + "…"
		}
		if note = strings.TrimSpace(note); !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}

// cover records one run of a tool, which is partial if it has problems.
func (s *reading) cover(c finding.Coverage) {
	c.Format, c.Outcome = s.Format, finding.Covered
	c.Languages = language.Add(c.Languages, toolLanguages[c.Scanner]...)
	if len(c.Problems) == 0 {
		c.Remedy = ""
	} else {
		c.Outcome = finding.Partial
		c.Remedy = cmp.Or(c.Remedy, "Mend what the tool reports, run it again and submit the new report.")
	}
	s.outcome.Coverage = append(s.outcome.Coverage, c)
}
