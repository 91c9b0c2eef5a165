package advisory

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"vaglio/internal/queue/job"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
)

// demandPause is the least time between two downloads of one ecosystem that scans ask for, so that
// a busy project does not repeat a failing one without end.
const demandPause = 5 * time.Minute

// Fetcher returns what a worker calls with the ecosystems that a scan needs. It queues a download
// of each one that has no data yet, so that the scan need not wait for a whole update. An offline worker gets nil.
func (s *Service) Fetcher(source Source) func(context.Context, []string) error {
	if source.Offline {
		return nil
	}
	return func(ctx context.Context, ecosystems []string) error {
		for _, name := range ecosystems {
			if source.allows(name) {
				if err := s.locked(ctx, func(tx *db.Queries) error { return s.fetchIfMissing(ctx, tx, name) }); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

func (s *Service) fetchIfMissing(ctx context.Context, tx *db.Queries, ecosystem string) error {
	active, _, err := inUse(ctx, tx)
	if _, present := active.find(ecosystem); err != nil || present {
		return err
	}
	if !osv.OnDemand(ecosystem) {
		// After an update that completed, missing data is data that the base lacks, unless its download failed.
		latest, err := tx.AdvisoryLatestUpdate(ctx)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		} else if err != nil || latest.Job.FinishedAt != nil && latest.Job.Status != job.Failed && !slices.Contains(describeJob(latest.Job).Progress.Failed, ecosystem) {
			return err
		}
	}
	if asked, err := tx.AdvisoryRecentlyDemanded(ctx, ecosystem, demandPause); err != nil || asked {
		return err
	}
	system := auth.System()
	_, _, err = s.JobLimits.Accept(ctx, tx, job.Request{
		Kind: Kind, Client: system.Client, By: system.Name, Command: ecosystem,
		Payload: payload{Origin: OriginUpdate, Scheduled: true, Only: ecosystem},
	})
	return err
}

func (s Source) allows(ecosystem string) bool {
	return len(s.Ecosystems) == 0 || slices.Contains(s.Ecosystems, ecosystem)
}

// wanted lists what an update downloads: a distribution only if it has data already, or the operator named it.
func (w *build) wanted(active generation) []string {
	if w.payload.Only != "" {
		return []string{w.payload.Only}
	}
	return slices.DeleteFunc(osv.Ecosystems(), func(name string) bool {
		_, present := active.find(name)
		return !w.Source.allows(name) || osv.OnDemand(name) && !present && len(w.Source.Ecosystems) == 0
	})
}

// coming returns the unfinished job that is worth waiting for, if any: one that fetches a missing
// ecosystem, or else the first update or import.
func coming(jobs []db.Job, active generation, ecosystems []string) *Job {
	first := !slices.ContainsFunc(active, func(row db.AdvisoryMembersInUseRow) bool {
		return !osv.OnDemand(row.AdvisoryMember.Ecosystem) && !slices.Contains(threatLists, row.AdvisoryMember.Ecosystem)
	})
	missing := slices.DeleteFunc(slices.Clone(ecosystems), func(name string) bool {
		_, present := active.find(name)
		return present
	})
	var awaited *Job
	for _, row := range jobs {
		var asked payload
		_ = json.Unmarshal(row.Payload, &asked) // The job itself fails on a payload that it cannot read.
		if slices.Contains(missing, asked.Only) || awaited == nil && len(missing) > 0 && first && asked.Only == "" {
			awaited = new(describeJob(row))
		}
	}
	return awaited
}
