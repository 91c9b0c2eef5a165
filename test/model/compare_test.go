package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"vaglio/internal/model/apitype"
	alerts "vaglio/internal/service/alert"
	"vaglio/internal/service/review"
	"vaglio/internal/service/standing"
)

func describe(findings []*finding) string {
	var described []string
	for _, f := range findings {
		described = append(described, f.path+":"+f.label())
	}
	return strings.Join(described, " ")
}

// listed returns the product's findings of a scan, by label.
func (p *player) listed(s *scan) map[string]apitype.Finding {
	page, err := p.w.Review.List(p.t.Context(), operator, s.id, review.Query{})
	p.check(err)
	byLabel := map[string]apitype.Finding{}
	for _, f := range page.Items {
		byLabel[cmp.Or(f.Snippet, f.Rule)] = f
	}
	return byLabel
}

func (p *player) compareProject() {
	p.t.Helper()
	gate := func(subject standing.Subject, outcome string, counted int) {
		p.t.Helper()
		judged, err := p.w.Standing.Gate(p.t.Context(), operator, p.project, subject)
		if p.check(err); string(judged.Outcome) != outcome || judged.Counted != counted {
			p.failf("the gate of %+v is %s with %d counted, want %s with %d: %+v", subject, judged.Outcome, judged.Counted, outcome, counted, judged)
		}
	}
	for _, branch := range slices.Compact([]string{p.defaultBranch, pick(p, branches), pick(p, branches[2:])}) {
		outcome, counted := p.standingGate("branch " + branch)
		gate(standing.Subject{Branch: branch}, outcome, counted)
	}
	if len(p.scans) > 0 {
		s := pick(p, p.scans)
		outcome, counted := p.commitGate(s.commit)
		if gate(standing.Subject{Commit: s.commit}, outcome, counted); s.release != "" {
			outcome, counted = p.standingGate("release " + s.release)
			gate(standing.Subject{Release: s.release}, outcome, counted)
		}
	}
	p.compareAlerts()
}

func (p *player) compareAlerts() {
	p.t.Helper()
	line := func(status, state, severity string, regression, onDefault bool) string {
		if status != "open" {
			state = ""
		}
		return fmt.Sprintf("%s %s %s, regression %v, on default %v", status, state, severity, regression, onDefault)
	}
	var got, want []string
	for _, a := range p.alerts {
		want = append(want, line(a.status, a.state, a.severity, a.regression, a.onDefault == "present"))
	}
	for _, status := range []string{"open", "resolved", "closed"} {
		page, err := p.w.Alerts.List(p.t.Context(), operator, alerts.Query{Filter: alerts.Filter{alerts.ByProject: {p.project}, alerts.ByStatus: {status}}})
		p.check(err)
		p.compareIndex(status, page.Items)
		for _, a := range page.Items {
			if got = append(got, line(a.Status, string(a.State), string(a.Severity), a.Regression, a.OnDefaultBranch)); status != "closed" && a.Message == "" && a.Path != "" {
				p.failf("alert %d has lost its text", a.ID)
			}
		}
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		p.failf("the alerts are\n%s\nwant\n%s\n", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// compareIndex checks that the index counts the alerts under the states that their rows have.
func (p *player) compareIndex(status string, rows []apitype.Alert) {
	p.t.Helper()
	want := map[string]int{}
	for _, a := range rows {
		want[string(a.State)]++
	}
	got, err := p.w.Alerts.Counts(p.t.Context(), operator, alerts.Filter{alerts.ByProject: {p.project}, alerts.ByStatus: {status}}, alerts.ByState)
	if p.check(err); !maps.Equal(got, want) {
		p.failf("the index of %s alerts counts %v, want %v", status, got, want)
	}
}

func (p *player) compareScans() {
	p.t.Helper()
	for _, s := range p.scansThat(func(s *scan) bool { return s.finished }) {
		if shown := p.current(s); string(shown.Gate.Outcome) != p.scanOutcome(s) || string(shown.FirstGate.Outcome) != s.firstOutcome {
			p.failf("scan %d is %s and was %s at first, want %s and %s", s.id, shown.Gate.Outcome, shown.FirstGate.Outcome, p.scanOutcome(s), s.firstOutcome)
		}
		listed := p.listed(s)
		for _, f := range s.findings {
			shown, exists := listed[f.label()]
			if exists == f.deleted || exists && (string(shown.State) != f.state || shown.New != f.isNew || int(shown.Revision) != 1+f.everAffected) {
				p.failf("%s of scan %d is %+v, want %+v", f.label(), s.id, shown, f)
			}
			if exists && f.decidedBy != nil && f.decidedBy != lapsed && (shown.Decision.Reason != f.decidedBy.reason || cmp.Or(shown.Decision.OriginScanID, s.id) != f.decidedBy.scan.id) {
				p.failf("%s of scan %d has the decision %+v, want %q of scan %d", f.label(), s.id, shown.Decision, f.decidedBy.reason, f.decidedBy.scan.id)
			}
		}
	}
}
