package project

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/model/gitref"
	"vaglio/internal/model/safetext"
	"vaglio/internal/queue/roster"
	"vaglio/internal/scanner/source"
	"vaglio/internal/service/audit"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/verdict"
	"vaglio/internal/store/db"
)

// Exclusions travel in each scan's payload.
const maxExclusionBytes = 6 << 10

// Settings are what a maintainer chooses for a project.
type Settings struct {
	DefaultBranch string `json:"default_branch"`
	// DefaultBranchAssumed says that nobody has chosen it and that there is no scan yet. Saving can only clear it.
	DefaultBranchAssumed bool        `json:"default_branch_assumed,omitzero"`
	Policy               gate.Policy `json:"policy"`
	// FixDays is the days allowed for fixing an alert, by severity. A severity that is absent has no due date.
	FixDays gate.FixDays `json:"fix_days"`
	// AllowReapply lets a submission ask for earlier decisions to be reapplied.
	AllowReapply bool `json:"allow_reapply"`
	// AutoReapply reapplies them after every scan, in the name of the maintainer who turned it on.
	AutoReapply bool     `json:"auto_reapply"`
	Engines     []string `json:"engines"`
	Exclusions  []string `json:"exclusions"`
	// ForgeURL is the repository's page, from which links to lines and commits are made.
	ForgeURL string `json:"forge_url"`
}

// Engines lists the names that Settings.Engines may hold.
func (s *Service) Engines(ctx context.Context) ([]string, error) {
	workers, err := roster.Alive(ctx, s.queries)
	if err != nil {
		return nil, err
	}
	return roster.Engines(workers)
}

// Save replaces the settings if they are still at that revision, and judges the scans that stand again in the same transaction.
func (s *Service) Save(ctx context.Context, actor auth.Actor, name string, revision int64, settings Settings) (saved Project, err error) {
	engines, err := s.Engines(ctx)
	if err != nil {
		return saved, err
	}
	err = s.change(ctx, actor, name, revision, (*db.Queries).ProjectLock, func(tx *db.Queries, before db.Project) error {
		if err := settings.tidy(append(engines, before.Engines...), before.Exclusions); err != nil {
			return err
		}
		changing, err := s.review.Open(ctx, tx, before)
		if err != nil {
			return err
		}
		autoReapplyBy := ""
		if settings.AutoReapply {
			autoReapplyBy = cmp.Or(before.AutoReapplyBy, actor.Name)
		}
		row, err := tx.ProjectSave(ctx, db.ProjectSaveParams{
			ID: before.ID, DefaultBranch: settings.DefaultBranch, Policy: settings.Policy, AllowReapply: settings.AllowReapply,
			Engines: settings.Engines, Exclusions: settings.Exclusions, ForgeURL: settings.ForgeURL, AutoReapplyBy: autoReapplyBy, FixDays: settings.FixDays,
			DefaultBranchAssumed: before.DefaultBranchAssumed && settings.DefaultBranchAssumed && settings.DefaultBranch == before.DefaultBranch,
		})
		if err != nil {
			return err
		}
		changing.Project = row
		if !maps.Equal(row.FixDays, before.FixDays) {
			if err := changing.FixDaysChanged(ctx); err != nil {
				return err
			}
		}
		if row.DefaultBranch != before.DefaultBranch {
			if err := changing.MoveDefaultBranch(ctx, actor, before.DefaultBranch); err != nil {
				return err
			}
		}
		// The changes of the alerts may have moved the project's first due date.
		if row, err = tx.ProjectByID(ctx, row.ID); err != nil {
			return err
		}
		if verdict.CountingKey(row) != verdict.CountingKey(before) {
			if err := changing.Recount(ctx); err != nil {
				return err
			}
		}
		// An unfinished scan is judged when it finishes, under the project's lock.
		if err := verdict.Rejudge(ctx, tx, row); err != nil {
			return err
		}
		saved = describe(actor, row)
		stated, _ := json.Marshal(saved.Settings, json.Deterministic(true))
		return audit.Record(ctx, tx, actor.Did("policy.save", &row, "%s", stated))
	})
	return saved, err
}

func (s *Settings) tidy(engines, storedExclusions []string) (err error) {
	if s.DefaultBranch, err = gitref.Branch(s.DefaultBranch); err != nil {
		return err
	}
	if s.DefaultBranch == "" {
		return fault.InvalidRequest.New("Name the default branch.")
	}
	s.Engines, s.Exclusions, s.Policy.RequiredScanners = entries(s.Engines), entries(s.Exclusions), entries(s.Policy.RequiredScanners)
	if s.Policy.Most == nil {
		s.Policy.Most = map[finding.Severity]int{}
	}
	if s.FixDays == nil {
		s.FixDays = gate.FixDays{}
	}
	for _, name := range s.Engines {
		if !slices.Contains(engines, name) {
			return fault.InvalidRequest.New("%q is not an engine; choose from %s.", name, strings.Join(entries(engines), ", "))
		}
	}
	if all := strings.Join(s.Exclusions, `", "`); safetext.Fit(all, maxExclusionBytes) != all {
		return fault.InvalidRequest.New("The exclusions are text of at most %d bytes in all.", maxExclusionBytes)
	}
	if s.ForgeURL = strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(s.ForgeURL), "/"), ".git"); s.ForgeURL != "" {
		forge, err := url.Parse(s.ForgeURL)
		if err != nil || forge.Scheme != "https" && forge.Scheme != "http" || forge.Host == "" || forge.User != nil ||
			strings.ContainsAny(s.ForgeURL, "?#") || safetext.Fit(s.ForgeURL, finding.MaxPath) != s.ForgeURL {
			return fault.InvalidRequest.New("The repository's address is its web page, such as https://github.com/owner/name, without credentials.")
		}
	}
	for _, pattern := range s.Exclusions {
		if err := source.CheckNewPattern(pattern); err != nil && !slices.Contains(storedExclusions, pattern) {
			return err
		}
	}
	return cmp.Or(s.Policy.Check(), s.FixDays.Check())
}

// entries trims a list and drops its blanks and repeats.
func entries(list []string) []string {
	kept, seen := []string{}, map[string]bool{"": true}
	for _, entry := range list {
		if entry = strings.TrimSpace(entry); !seen[entry] {
			kept, seen[entry] = append(kept, entry), true
		}
	}
	return kept
}

// TurnOnAutoReapply asks for reapplying after every later scan, and leaves the other settings as they are.
func (s *Service) TurnOnAutoReapply(ctx context.Context, actor auth.Actor, name string) (Project, error) {
	for {
		current, err := s.Get(ctx, actor, name)
		if err != nil || current.AutoReapply {
			return current, err
		}
		current.AutoReapply = true
		if saved, err := s.Save(ctx, actor, name, current.Revision, current.Settings); !fault.Is(err, fault.RevisionConflict) {
			return saved, err
		}
	}
}
