package chaos

import (
	"maps"
	"slices"
	"strings"
)

type (
	policy struct {
		Off      bool
		Most     map[string]int
		Secrets  bool     `json:"fail_on_secrets"`
		OnlyNew  bool     `json:"only_new"`
		Required []string `json:"required_scanners"`
	}
	summary struct {
		Total, Counted, New, Components int
		Severities, States              tally
		CountedAll                      counts `json:"counted_all"`
		CountedNew                      counts `json:"counted_new"`
	}
	counts struct {
		Severities tally
		Secrets    int
	}
	tally map[string]int
)

func (t tally) equals(other tally) bool {
	maps.DeleteFunc(other, func(_ string, n int) bool { return n == 0 })
	return maps.Equal(t, other)
}

func (c counts) equals(other counts) bool {
	return c.Secrets == other.Secrets && c.Severities.equals(other.Severities)
}

func (s summary) equals(other summary) bool {
	return s.Total == other.Total && s.Counted == other.Counted && s.New == other.New && s.Components == other.Components &&
		s.Severities.equals(other.Severities) && s.States.equals(other.States) && s.CountedAll.equals(other.CountedAll) && s.CountedNew.equals(other.CountedNew)
}

func worse(severity, other string) string {
	if other == "" || slices.Index(severities, severity) < slices.Index(severities, other) {
		return severity
	}
	return other
}

// countProblems counts each problem once, by the worst of its findings that count.
func countProblems(findings []finding, onlyNew bool) counts {
	worst, total := map[string]string{}, counts{Severities: tally{}}
	for _, f := range findings {
		if f.counts() && (f.isNew || !onlyNew) {
			name := f.problem()
			if worst[name] == "" && f.Category == "secret" {
				total.Secrets++
			}
			worst[name] = worse(f.Severity, worst[name])
		}
	}
	for _, severity := range worst {
		total.Severities[severity]++
	}
	return total
}

func (s *scan) summaryAt(revision int64) summary {
	findings := present(s.at(revision))
	sum := summary{
		Total: len(findings), Components: len(s.publication.Components), Severities: tally{}, States: tally{},
		CountedAll: countProblems(findings, false), CountedNew: countProblems(findings, true),
	}
	for _, f := range findings {
		sum.Severities[f.Severity]++
		sum.States[f.state]++
		if f.isNew {
			sum.New++
		}
		if f.counts() {
			sum.Counted++
		}
	}
	return sum
}

func (p policy) countsOnlyNewOn(branch string) bool {
	return p.OnlyNew && branch != "" && branch != defaultBranch
}

// judge gives the outcome of complete evidence.
func (p policy) judge(judged counts, covered []coverage) string {
	exceeded := p.Secrets && judged.Secrets > 0
	for severity, most := range p.Most {
		exceeded = exceeded || judged.Severities[severity] > most
	}
	isMissing := func(name string) bool {
		return !slices.ContainsFunc(covered, func(c coverage) bool { return strings.EqualFold(c.Scanner, name) && c.Outcome != "not_applicable" })
	}
	switch {
	case p.Off:
		return "not_configured"
	case slices.ContainsFunc(p.Required, isMissing):
		return "incomplete"
	case exceeded:
		return "fail"
	}
	return "pass"
}

func (s *scan) outcomeAt(revision int64, p policy) string {
	switch s.Status {
	case "pending":
		return "pending"
	case "completed":
		if s.Rechecks != 0 {
			p.Required = nil // It runs only the matcher.
		}
		return p.judge(countProblems(present(s.at(revision)), p.countsOnlyNewOn(s.Branch)), s.Coverage)
	}
	return "incomplete"
}
