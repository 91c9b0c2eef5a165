// Package rule keeps a project's standing rules: a maintainer's decision on every finding of one rule under some paths.
package rule

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/safetext"
	"vaglio/internal/scanner/source"
	"vaglio/internal/service/access"
	"vaglio/internal/service/audit"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/store/db"
)

const maxRules = 500

var errNoRule = fault.NotFound.New("The project has no such rule. It may have been removed already.")

// Rule is a standing rule.
type Rule struct {
	ID int64 `json:"id"`
	review.RuleMatch
	State     finding.State `json:"state"`
	Reason    string        `json:"reason"`
	ExpiresAt *time.Time    `json:"expires_at"`
	CreatedBy string        `json:"created_by"`
	CreatedAt time.Time     `json:"created_at"`
	// Hits counts the findings that it has decided, over all scans.
	Hits      int64      `json:"hits"`
	LastHitAt *time.Time `json:"last_hit_at"`
}

// Draft is a rule to preview or to make.
type Draft struct {
	review.RuleMatch
	review.Choice
	// ScanID is a scan that the rule applies to at once, beside those that stand for the default branch and releases. It may be 0.
	ScanID int64
}

// Service holds the use cases.
type Service struct {
	queries *db.Queries
	reviews *review.Service
}

// New returns the service.
func New(pool *pgxpool.Pool, reviews *review.Service) *Service {
	return &Service{db.New(pool), reviews}
}

func describe(row db.StandingRulesRow) Rule {
	rule, decision := row.StandingRule, row.OriginalDecision
	return Rule{
		ID: rule.ID, RuleMatch: review.RuleMatch{Scanner: rule.Scanner, Rule: rule.Rule, Path: rule.PathPattern}, Hits: rule.Hits, LastHitAt: rule.LastHitAt,
		State: decision.State, Reason: decision.Reason, ExpiresAt: decision.ExpiresAt, CreatedBy: decision.Actor, CreatedAt: decision.DecidedAt,
	}
}

// List returns a project's rules, the latest first.
func (s *Service) List(ctx context.Context, actor auth.Actor, projectName string) ([]Rule, error) {
	project, err := access.Project(ctx, s.queries, actor, projectName, auth.Viewer)
	if err != nil {
		return nil, err
	}
	rows, err := s.queries.StandingRules(ctx, project.ID)
	rules := make([]Rule, len(rows))
	for i, row := range rows {
		rules[i] = describe(row)
	}
	return rules, err
}

func (d *Draft) normalise() error {
	d.Scanner, d.Rule, d.Path = strings.TrimSpace(d.Scanner), strings.TrimSpace(d.Rule), strings.TrimSpace(d.Path)
	for _, text := range []string{d.Scanner, d.Rule, d.Path} {
		if safetext.Fit(text, finding.MaxName) != text {
			return fault.InvalidRequest.New("A rule's scanner, id and path are text of at most %d bytes each.", finding.MaxName)
		}
	}
	if d.Scanner == "" || d.Rule == "" {
		return fault.InvalidRequest.New("Name the scanner and its rule, as a finding shows them.")
	}
	if d.Path != "" && source.CheckNewPattern(d.Path) != nil {
		return fault.InvalidRequest.New("%q is not a path pattern inside the project. Examples: tests, docs/examples, **/*_test.go", d.Path)
	}
	return nil
}

// reach returns the scans that a new rule applies to at once.
func reach(ctx context.Context, queries *db.Queries, project db.Project, alsoScanID int64) (ids []int64, err error) {
	if alsoScanID != 0 {
		head, err := queries.ScanHead(ctx, alsoScanID)
		if errors.Is(err, pgx.ErrNoRows) || err == nil && head.ProjectID != project.ID {
			return nil, access.ErrNoScan
		} else if err != nil {
			return nil, err
		}
		if head.FindingsRevision > 0 {
			ids = append(ids, alsoScanID)
		}
	}
	standing, err := queries.ScansAwake(ctx, project.ID)
	for _, scan := range standing {
		if (scan.Branch == project.DefaultBranch || scan.Release != "") && scan.ID != alsoScanID {
			ids = append(ids, scan.ID)
		}
	}
	return ids, err
}

// Preview says what the rule would decide at once.
func (s *Service) Preview(ctx context.Context, actor auth.Actor, projectName string, draft Draft) (preview review.RulePreview, err error) {
	project, err := access.Project(ctx, s.queries, actor, projectName, auth.Viewer)
	if err != nil {
		return preview, err
	}
	if err := draft.normalise(); err != nil {
		return preview, err
	}
	reader, err := s.reviews.History(ctx, project.ID)
	if err != nil {
		return preview, err
	}
	scanIDs, err := reach(ctx, s.queries, project, draft.ScanID)
	if err != nil {
		return preview, err
	}
	return s.reviews.PreviewRule(ctx, actor, reader, scanIDs, draft.RuleMatch)
}

// Create makes a rule and applies it. Sending the same rule again returns the one that exists.
func (s *Service) Create(ctx context.Context, actor auth.Actor, projectName string, draft Draft) (created Rule, err error) {
	err = s.reviews.InProject(ctx, actor, projectName, auth.Maintainer, func(session *review.Session) error {
		if err := draft.normalise(); err != nil {
			return err
		}
		if draft.State == finding.Open || draft.State == finding.Fixed {
			return fault.InvalidRequest.New("A rule cannot call a finding open or fixed.")
		}
		decision, err := session.Check(draft.Choice, time.Now())
		if err != nil {
			return err
		}
		existing, err := session.Queries.StandingRules(ctx, session.Project.ID)
		if err != nil {
			return err
		}
		if at := slices.IndexFunc(existing, func(row db.StandingRulesRow) bool { return describe(row).RuleMatch == draft.RuleMatch }); at >= 0 {
			if created = describe(existing[at]); created.State != decision.State || created.Reason != decision.Reason {
				return fault.AlreadyExists.New("There is already a rule for these findings, by %s. Remove it first.", created.CreatedBy)
			}
			return nil
		}
		if len(existing) >= maxRules {
			return fault.InvalidRequest.New("A project has at most %d rules. Remove one, or widen a pattern.", maxRules)
		}
		created, err = store(ctx, session, actor, draft, decision)
		return err
	})
	return created, err
}

func store(ctx context.Context, session *review.Session, actor auth.Actor, draft Draft, decision apitype.Decision) (Rule, error) {
	tx, project := session.Queries, session.Project
	id, err := tx.StandingRuleCreate(ctx, db.StandingRuleCreateParams{
		ProjectID: project.ID, Scanner: draft.Scanner, Rule: draft.Rule, PathPattern: draft.Path,
		State: decision.State, Reason: decision.Reason, ExpiresAt: decision.ExpiresAt, Actor: actor.Name,
	})
	if err != nil {
		return Rule{}, err
	}
	rules, err := tx.StandingRules(ctx, project.ID)
	if err != nil {
		return Rule{}, err
	}
	scanIDs, err := reach(ctx, tx, project, draft.ScanID)
	if err != nil {
		return Rule{}, err
	}
	for _, scanID := range scanIDs {
		// The new rule is the first, and only it was previewed.
		if _, err := session.ApplyRules(ctx, scanID, rules[:1]); err != nil {
			return Rule{}, err
		}
	}
	if rules, err = tx.StandingRules(ctx, project.ID); err != nil {
		return Rule{}, err
	}
	return describe(rules[0]), audit.Record(ctx, tx, actor.Did("rule.create", &project, "Rule %d: %s %s in %s is %s. %s",
		id, draft.Scanner, draft.Rule, cmp.Or(draft.Path, "any path"), decision.State, decision.Reason))
}

// Remove ends a rule. What it decided is undecided again. In the scans of live branches and releases, another rule may then decide it.
func (s *Service) Remove(ctx context.Context, actor auth.Actor, projectName string, id int64) error {
	return s.reviews.InProject(ctx, actor, projectName, auth.Maintainer, func(session *review.Session) error {
		tx := session.Queries
		removed, err := tx.StandingRuleDelete(ctx, session.Project.ID, id)
		if errors.Is(err, pgx.ErrNoRows) {
			return errNoRule
		} else if err != nil {
			return err
		}
		if err := session.TakeBack(ctx, actor, nil, []int64{id}); err != nil {
			return err
		}
		if err := withdraw(ctx, session, removed); err != nil {
			return err
		}
		return audit.Record(ctx, tx, actor.Did("rule.remove", &session.Project, "Rule %d: %s %s in %s, after %d hits.",
			id, removed.Scanner, removed.Rule, cmp.Or(removed.PathPattern, "any path"), removed.Hits))
	})
}

// withdraw passes over dormant and superseded scans. They lose the rule's decisions when they are next read.
func withdraw(ctx context.Context, session *review.Session, removed db.StandingRule) error {
	others, err := session.Queries.StandingRules(ctx, session.Project.ID)
	if err != nil {
		return err
	}
	others = slices.DeleteFunc(others, func(row db.StandingRulesRow) bool {
		return row.StandingRule.Scanner != removed.Scanner || row.StandingRule.Rule != removed.Rule
	})
	standing, err := session.Queries.ScansAwake(ctx, session.Project.ID)
	for _, scan := range standing {
		// Like every change of a scan, this first withdraws what was taken back.
		if _, err := session.ApplyRules(ctx, scan.ID, others); err != nil {
			return err
		}
	}
	return err
}
