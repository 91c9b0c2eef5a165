package chaos

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// recount reads, in one snapshot, the latest scans with their policy and their findings counted afresh.
const recount = `
SELECT scans.id, status, branch <> '' AND branch <> default_branch, gate->>'outcome', superseded, policy, summary,
	ARRAY(SELECT lower(covered->>'scanner') FROM jsonb_array_elements(coverage) AS covered),
	(SELECT count(*) FROM components WHERE scan_id = scans.id),
	(SELECT coalesce(jsonb_agg(groups), '[]') FROM (
		SELECT severity, category = 'secret' AS secret, count(*),
			coalesce((SELECT state FROM finding_decisions JOIN decisions ON decisions.id = decision_id
				WHERE finding_id = found.id ORDER BY revision DESC LIMIT 1), 'open') AS state,
			fingerprint NOT IN (SELECT earlier.fingerprint FROM unnest(baseline_scans) AS baseline, history.findings_of(baseline) AS earlier) AS new
		FROM history.findings_of(scans.id) AS found GROUP BY 1, 2, 4, 5) AS groups)
FROM (SELECT * FROM scans ORDER BY id DESC LIMIT $1) AS scans JOIN projects ON projects.id = project_id`

// The model shares no type and no code with the product.
type (
	recounted struct {
		ID          int64
		Status      string
		OtherBranch bool
		Outcome     string
		// Superseded says that the stored outcome is no longer kept up to date, and that readers get theirs afresh.
		Superseded bool
		Policy     struct {
			Off      bool
			Most     map[string]int
			Secrets  bool     `json:"fail_on_secrets"`
			OnlyNew  bool     `json:"only_new"`
			Required []string `json:"required_scanners"`
		}
		Summary    summary
		Scanners   []string
		Components int
		Groups     []struct {
			Severity, State string
			Secret, New     bool
			Count           int
		}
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

func (r recounted) summary() summary {
	s := summary{Components: r.Components, Severities: tally{}, States: tally{}, CountedAll: counts{Severities: tally{}}, CountedNew: counts{Severities: tally{}}}
	for _, group := range r.Groups {
		s.Total += group.Count
		s.Severities[group.Severity] += group.Count
		s.States[group.State] += group.Count
		within := []*counts{&s.CountedAll}
		if group.New {
			s.New += group.Count
			within = append(within, &s.CountedNew)
		}
		if group.State != "open" && group.State != "needs_review" {
			continue
		}
		s.Counted += group.Count
		for _, c := range within {
			if c.Severities[group.Severity] += group.Count; group.Secret {
				c.Secrets += group.Count
			}
		}
	}
	return s
}

func (r recounted) outcome(s summary) string {
	judged := s.CountedAll
	if r.Policy.OnlyNew && r.OtherBranch {
		judged = s.CountedNew
	}
	exceeded := r.Policy.Secrets && judged.Secrets > 0
	for severity, most := range r.Policy.Most {
		exceeded = exceeded || judged.Severities[severity] > most
	}
	switch {
	case r.Status == "pending":
		return "pending"
	case r.Status != "completed":
		return "incomplete"
	case r.Policy.Off:
		return "not_configured"
	case slices.ContainsFunc(r.Policy.Required, func(name string) bool { return !slices.Contains(r.Scanners, strings.ToLower(name)) }):
		return "incomplete"
	case exceeded:
		return "fail"
	}
	return "pass"
}

// audit checks the summaries and gates of that many of the latest scans.
func (w *world) audit(latest int) error {
	scans, err := query[recounted](w, recount, latest)
	for _, r := range scans {
		fresh := r.summary()
		if !fresh.equals(r.Summary) {
			w.violate(summariesTrue, "scan %d says %+v, and has %+v", r.ID, r.Summary, fresh)
		}
		if outcome := r.outcome(fresh); outcome != r.Outcome && !r.Superseded {
			w.violate(gatesTrue, "the gate should be %s: %+v", outcome, r)
		}
		w.count("gates audited: "+r.Outcome, 1)
	}
	return err
}

// auditLatest runs among the clients, because the next policy would hide a verdict that a race had left behind.
func (w *world) auditLatest(*rand.Rand) {
	if w.audit(8) == nil {
		w.count("audits during the run", 1)
	}
}
