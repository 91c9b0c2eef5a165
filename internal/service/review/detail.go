package review

import (
	"context"
	"encoding/hex"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
)

// occurrenceScans is how many of a project's latest scans are searched for a finding's occurrences.
const occurrenceScans = 100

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
	// Advice is a model's latest opinion, if there is one. Advised says that some was asked for on the scan.
	Advice    *Advice `json:"advice,omitempty"`
	Advised   bool    `json:"-"`
	ProjectID int64   `json:"-"`
}

// Occurrence is the same finding in another scan of the project.
type Occurrence struct {
	FindingID  int64             `json:"finding_id"`
	ScanID     int64             `json:"scan_id"`
	Branch     string            `json:"branch"`
	Commit     string            `json:"commit"`
	Line       int32             `json:"line"`
	AcceptedAt time.Time         `json:"accepted_at"`
	State      finding.State     `json:"state"`
	Decision   *apitype.Decision `json:"decision,omitempty"`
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
	if detail.Occurrences, err = r.occurrences(ctx, found); err == nil && slices.ContainsFunc(detail.Occurrences, Occurrence.expiryDue) {
		if err = s.ExpireAll(ctx); err == nil {
			detail.Occurrences, err = r.occurrences(ctx, found)
		}
	}
	return detail, err
}

func (o Occurrence) expiryDue() bool { return o.Decision != nil && o.Decision.ExpiredBy(time.Now()) }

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

func (r snapshot) history(ctx context.Context, f apitype.Finding) ([]apitype.Decision, error) {
	history := []apitype.Decision{}
	if f.Decision == nil {
		return history, nil
	}
	links, err := r.queries.FindingDecisions(ctx, f.ID, r.LastDecision)
	if err != nil {
		return nil, err
	}
	decisions, err := loadDecisions(ctx, r.queries, links, func(link db.FindingDecision) int64 { return link.DecisionID })
	for _, link := range links {
		if decision := decisions[link.DecisionID]; decision != nil {
			history = append(history, *decision)
		}
	}
	return history, err
}

// occurrences need not compare scanners: the fingerprint includes the scanner.
func (r snapshot) occurrences(ctx context.Context, f apitype.Finding) ([]Occurrence, error) {
	fingerprint, err := hex.DecodeString(f.Fingerprint)
	if err != nil {
		return nil, err
	}
	rows, err := r.queries.FindingOccurrences(ctx, r.projectID, occurrenceScans, [16]byte(fingerprint))
	if err != nil {
		return nil, err
	}
	occurrences, ids := []Occurrence{}, []int64(nil)
	for _, row := range rows {
		if scanID, _ := finding.Split(row.ID); scanID != r.scanID {
			ids = append(ids, row.ID)
			occurrences = append(occurrences, Occurrence{
				FindingID: row.ID, ScanID: scanID, Branch: row.Branch, Commit: row.Commit, Line: row.Line, AcceptedAt: row.AcceptedAt, State: finding.Open,
			})
		}
	}
	latest, err := latestDecisions(ctx, r.queries, ids, math.MaxInt64)
	for i, id := range ids {
		if decision, ok := latest[id]; ok {
			occurrences[i].State, occurrences[i].Decision = decision.State, decision.Decision
		}
	}
	return occurrences, err
}
