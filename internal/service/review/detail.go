package review

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/identity"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
)

// Detail is everything about one finding.
type Detail struct {
	apitype.Finding
	FindingsRevision int64  `json:"findings_revision"`
	RuleTitle        string `json:"rule_title"`
	// RuleHelp is Markdown.
	RuleHelp string `json:"rule_help"`
	// History and Occurrences have the latest first.
	History     []apitype.Decision `json:"history"`
	Occurrences []Occurrence       `json:"occurrences"`
	// SameSecret and SamePlace are other findings of this scan that can be decided together with this one.
	SameSecret *Related `json:"same_secret,omitempty"`
	SamePlace  *Related `json:"same_place,omitempty"`
	// AlertID is the alert that the finding belongs or belonged to, if it has one.
	AlertID int64 `json:"alert_id,omitzero"`
	// Advice is a model's latest opinion, if there is one. Advised says that some was asked for on the scan.
	Advice    *Advice `json:"advice,omitempty"`
	Advised   bool    `json:"-"`
	ProjectID int64   `json:"-"`
}

// Get returns one finding in full.
func (s *Service) Get(ctx context.Context, actor auth.Actor, id int64) (Detail, error) {
	scanID, _ := finding.Split(id)
	r, err := s.read(ctx, actor, scanID, access.ErrNoFinding)
	if err != nil {
		return Detail{}, err
	}
	found, err := r.one(ctx, id)
	if err != nil {
		return Detail{}, err
	}
	rule, err := r.queries.RuleText(ctx, scanID, found.Scanner, found.Rule)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return Detail{}, err
	}
	detail := Detail{Finding: found, FindingsRevision: r.Revision, RuleTitle: rule.Title, RuleHelp: rule.Help, Advised: r.advised, ProjectID: r.projectID}
	if detail.Advice, err = r.advice(ctx, found); err != nil {
		return Detail{}, err
	}
	if detail.History, err = r.history(ctx, found); err != nil {
		return Detail{}, err
	}
	if detail.SameSecret, detail.SamePlace, err = s.related(ctx, r, found); err != nil {
		return Detail{}, err
	}
	reader, err := s.History(ctx, r.projectID)
	if err != nil {
		return Detail{}, err
	}
	_, ordinal := finding.Split(id)
	entries, err := r.EntriesOf(ctx, r.queries, roaring.BitmapOf(ordinal))
	if err != nil || len(entries) == 0 {
		return Detail{}, cmp.Or[error](err, access.ErrNoFinding)
	}
	alertIDs, err := reader.AlertIDs(ctx, []identity.ID{entries[0].Identity})
	if err != nil {
		return Detail{}, err
	}
	detail.AlertID = alertIDs[entries[0].Identity]
	detail.Occurrences, err = s.occurrences(ctx, r, found, entries[0])
	return detail, err
}

func (r snapshot) one(ctx context.Context, id int64) (apitype.Finding, error) {
	_, ordinal := finding.Split(id)
	found, err := r.load(ctx, []uint32{ordinal})
	if err != nil {
		return apitype.Finding{}, err
	}
	if len(found) == 0 || !r.Present.Contains(ordinal) {
		return apitype.Finding{}, access.ErrNoFinding
	}
	return found[0], nil
}

// history returns the entries that concern the finding, the latest first.
func (r snapshot) history(ctx context.Context, f apitype.Finding) ([]apitype.Decision, error) {
	entries := []apitype.Decision{}
	if f.Decision == nil {
		return entries, nil
	}
	links, err := r.queries.FindingDecisions(ctx, f.ID, r.LastDecision)
	if err != nil {
		return nil, err
	}
	var references []reference
	for _, link := range links {
		references = append(references, reference{decisionID: link.DecisionID})
	}
	for _, carried := range r.Copies {
		if _, ordinal := finding.Split(f.ID); carried.Ordinals.Contains(ordinal) {
			references = append(references, reference{decisionID: carried.DecisionID, originalID: carried.OriginalID})
		}
	}
	slices.SortFunc(references, func(a, b reference) int { return cmp.Compare(a.decisionID, b.decisionID) })
	decisions, undone, err := loadDecisions(ctx, r.queries, references)
	for _, ref := range references {
		decision := decisions[ref]
		if decision == nil {
			continue
		}
		if at := slices.IndexFunc(entries, func(d apitype.Decision) bool { return d.ID >= undone[ref.decisionID] }); at > 0 && entries[at-1].State == decision.State {
			decision = restoredFrom(*decision, &entries[at-1])
		}
		entries = append(entries, *decision)
	}
	slices.Reverse(entries)
	return entries, err
}
