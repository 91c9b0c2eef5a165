package project

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/queue/roster"
	"vaglio/internal/scanner/engine"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
)

// announcementLag is more than it takes for a test's result to reach the roster.
const announcementLag = time.Minute

// EngineChoices lists the engines for the project's settings by name, each with its readiness. Those
// that are enabled are listed even when no running worker knows them, or saving the form would turn them off.
func (s *Service) EngineChoices(ctx context.Context, p Project) ([]engine.Status, error) {
	workers, err := roster.Alive(ctx, s.queries)
	if err != nil {
		return nil, err
	}
	names, err := roster.Engines(workers)
	var choices []engine.Status
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(names, p.Engines...)))) {
		choices = append(choices, roster.LeastReady(workers, name))
	}
	return choices, err
}

// DisableFailedEngines completes the defaults of projects that were made while an engine was being
// tested. They got that engine so that their first scans would not go without it, and lose it if it failed.
func (s *Service) DisableFailedEngines(ctx context.Context) error {
	workers, err := roster.Alive(ctx, s.queries)
	failed := roster.Failed(workers)
	if err != nil || len(failed) == 0 {
		return err
	}
	projects, err := s.List(ctx, auth.Operator())
	if err != nil {
		return err
	}
	for _, p := range projects {
		kept := slices.DeleteFunc(slices.Clone(p.Engines), func(name string) bool {
			return slices.ContainsFunc(failed, func(status engine.Status) bool {
				return status.Name == name && p.CreatedAt.After(status.NoticedAt) && p.CreatedAt.Before(status.TestedAt.Add(announcementLag))
			})
		})
		if len(kept) < len(p.Engines) {
			if err := s.replaceDefaultEngines(ctx, p, kept); err != nil {
				return err
			}
		}
	}
	return nil
}

// replaceDefaultEngines leaves a project alone once a person has saved its settings, which makes them a choice.
func (s *Service) replaceDefaultEngines(ctx context.Context, p Project, engines []string) error {
	saves, err := s.queries.AuditEvents(ctx, db.AuditEventsParams{Before: math.MaxInt64, ProjectID: p.ID, Action: "policy.save", PageSize: 100})
	// A saved form is recorded as JSON. A first scan that names the default branch has the same action, in words.
	byPerson := func(save db.AuditEvent) bool {
		return save.Client != auth.Operator().Client && strings.HasPrefix(save.Detail, "{")
	}
	if err != nil || slices.ContainsFunc(saves, byPerson) {
		return err
	}
	p.Engines = engines
	if _, err = s.Save(ctx, auth.Operator(), p.Name, p.Revision, p.Settings); fault.Is(err, fault.RevisionConflict) {
		return nil // The next round sees who changed it.
	}
	return err
}
