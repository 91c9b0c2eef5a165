// Package decisionimport brings decisions from another tool's file, or from Vaglio's own export, into a scan.
package decisionimport

import (
	"context"
	"io"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/safetext"
	"vaglio/internal/redact"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/project"
	"vaglio/internal/service/review"
	"vaglio/internal/service/scan"
)

// Importer holds the use case.
type Importer struct {
	Projects  *project.Service
	Scans     *scan.Service
	Review    *review.Service
	MaxReason safetext.ReasonLimit
}

// Plan is what a file would decide in a scan at one revision. review.Service.DecideUndecided carries it out.
type Plan struct {
	apitype.DecisionImport
	Assignments []review.Assignment
}

// Preview reads a file and matches it with the scan's findings. It changes nothing.
func (i Importer) Preview(ctx context.Context, actor auth.Actor, scanID int64, file io.Reader) (Plan, error) {
	scanned, err := i.Scans.Get(ctx, actor, scanID)
	if err != nil {
		return Plan{}, err
	}
	if err := actor.Require(scanned.ProjectID, auth.Reviewer); err != nil {
		return Plan{}, err
	}
	if scanned.PublishedAt == nil {
		return Plan{}, fault.NotPublished.New("Scan %d has published no findings; its status is %s.", scanID, scanned.Status)
	}
	owner, err := i.Projects.Get(ctx, actor, scanned.Project)
	if err != nil {
		return Plan{}, err
	}
	entries, err := read(file)
	if err != nil {
		return Plan{}, err
	}
	findings, err := i.Review.Stream(ctx, actor, scanID, review.Filter{})
	if err != nil {
		return Plan{}, err
	}
	index := newIndex(entries)
	err = findings.Each(ctx, func(batch []apitype.Finding) error {
		for n := range batch {
			index.add(&batch[n], !review.IsUndecided(&batch[n]))
		}
		return nil
	})
	if err != nil {
		return Plan{}, err
	}
	p := planner{policy: owner.Policy, maxReason: i.MaxReason, redactor: redact.New(nil), now: time.Now(), taken: map[*candidate]bool{}}
	p.Revision, p.Outcomes = findings.Revision, map[apitype.ImportOutcome]int{}
	p.plan(entries, index)
	return p.Plan, nil
}

// Import is Preview and the decisions, provided that the scan is still at that collection revision.
func (i Importer) Import(ctx context.Context, actor auth.Actor, scanID, revision int64, file io.Reader) (apitype.DecisionImport, error) {
	plan, err := i.Preview(ctx, actor, scanID, file)
	if err != nil {
		return apitype.DecisionImport{}, err
	}
	if plan.Revision != revision {
		return apitype.DecisionImport{}, fault.FindingsChanged(plan.Revision)
	}
	applied, err := i.Review.DecideUndecided(ctx, actor, scanID, revision, plan.Assignments)
	plan.Applied, plan.Revision = applied.Applied, applied.Revision
	return plan.DecisionImport, err
}
