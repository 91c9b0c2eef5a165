package decisionimport

import (
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/model/safetext"
	"vaglio/internal/redact"
	"vaglio/internal/service/review"
)

// listedPerOutcome is how many entries of each outcome a plan shows.
const listedPerOutcome = 200

// planner turns matches into decisions.
type planner struct {
	Plan
	policy    gate.Policy
	maxReason safetext.ReasonLimit
	redactor  *redact.Redactor
	now       time.Time
	// claims has what the entries say of each finding, and taken the findings that have got their decision.
	claims map[*candidate]claim
	taken  map[*candidate]bool
}

type claim struct {
	state           finding.State
	moved, disputed bool
}

func (p *planner) plan(entries []*entry, index *index) {
	matches := make([]match, len(entries))
	p.claims = map[*candidate]claim{}
	for n, e := range entries {
		if !e.state.MayExpire() && e.expiresAt != nil && e.expiresAt.After(p.now) && !e.state.Counts() {
			e.state = finding.AcceptedRisk // Only then can it end.
		}
		if matches[n] = index.find(e); matches[n].ambiguous {
			matches[n].found = nil
		}
		for _, c := range matches[n].found {
			p.claim(c, claim{state: e.state, moved: matches[n].moved})
		}
	}
	for n, e := range entries {
		if e.state != finding.Open {
			p.take(e, matches[n])
		}
	}
}

func (p *planner) claim(c *candidate, next claim) {
	switch earlier, claimed := p.claims[c]; {
	case !claimed, earlier.moved && !next.moved:
		p.claims[c] = next
	case earlier.moved == next.moved && earlier.state != next.state:
		earlier.disputed = true
		p.claims[c] = earlier
	}
}

// take adds an entry that holds a decision to the plan.
func (p *planner) take(e *entry, m match) {
	outcome, free := p.judge(e, m)
	p.Outcomes[outcome]++
	if outcome == apitype.ImportNoMatch || outcome == apitype.ImportAmbiguous || outcome == apitype.ImportDisputed {
		p.Unmatched++
	}
	if outcome != apitype.ImportMatched && p.Outcomes[outcome] > listedPerOutcome {
		return
	}
	listed := apitype.ImportEntry{Outcome: outcome, Entry: e.label(p.redactor), State: e.state, Reason: e.storedReason(p.redactor, p.maxReason)}
	if len(m.found) > 0 && outcome != apitype.ImportNoMatch {
		listed.FindingID = m.found[0].id
	}
	if p.Outcomes[outcome] <= listedPerOutcome {
		p.Entries = append(p.Entries, listed)
	}
	if outcome != apitype.ImportMatched {
		return
	}
	assignment := review.Assignment{Choice: review.Choice{State: e.state, Reason: listed.Reason}}
	if e.state.MayExpire() {
		assignment.ExpiresAt = e.expiresAt
	}
	for _, c := range free {
		if !p.taken[c] {
			p.taken[c], assignment.FindingIDs = true, append(assignment.FindingIDs, c.id)
		}
	}
	p.Applied, p.Assignments = p.Applied+len(assignment.FindingIDs), append(p.Assignments, assignment)
}

// judge returns what becomes of an entry, and the findings that it may decide.
func (p *planner) judge(e *entry, m match) (outcome apitype.ImportOutcome, free []*candidate) {
	if m.ambiguous {
		return apitype.ImportAmbiguous, nil
	}
	outcome = apitype.ImportNoMatch
	for _, c := range m.found {
		switch claim := p.claims[c]; {
		case m.moved && !claim.moved:
		case claim.disputed:
			return apitype.ImportDisputed, nil
		case c.decided || p.taken[c]:
			outcome = apitype.ImportAlreadyDecided
		default:
			free = append(free, c)
		}
	}
	switch {
	case len(free) == 0:
		return outcome, nil
	case e.expiresAt != nil && !e.expiresAt.After(p.now):
		return apitype.ImportExpired, nil
	case p.policy.CheckAcceptance(e.state, e.expiresAt, p.now) != nil:
		return apitype.ImportNotAllowed, nil
	}
	return apitype.ImportMatched, free
}
