// Package watch looks, after each change of the advisory data, for the standing SBOMs whose findings it changes, and has those rechecked.
package watch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/finding"
	"vaglio/internal/queue/job"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/scanner/sbom"
	"vaglio/internal/service/advisory"
	"vaglio/internal/service/app"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
)

// batchSize bounds the watch lists in memory.
const batchSize = 50

// Kind returns the jobs, which keep their files under scratch. A job that is interrupted goes on with the SBOMs that are still due.
func Kind(services *app.App, scratch string) job.Kind {
	return job.Kind{Name: advisory.WatchKind, Slots: 1, Run: func(ctx context.Context, lease *job.Lease) error {
		if err := os.MkdirAll(scratch, 0o700); err != nil {
			return err
		}
		dir, err := os.MkdirTemp(scratch, "watch-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		return (&sweep{App: services, queries: db.New(services.Pool), lease: lease, dir: dir}).run(ctx)
	}}
}

// sweep is one pass over the SBOMs that are due, with one generation.
type sweep struct {
	*app.App
	queries  *db.Queries
	lease    *job.Lease
	dir      string
	data     advisory.Selection
	threats  *advisory.Threats
	watcher  *osv.Watcher
	progress advisory.WatchProgress
}

func (s *sweep) run(ctx context.Context) (err error) {
	if s.data, err = advisory.Select(ctx, s.queries, osv.Ecosystems()); err != nil {
		return err
	}
	if s.threats, err = advisory.ActiveThreats(ctx, s.queries, advisory.KEV); err != nil {
		return err
	}
	due, err := advisory.WatchesDue(ctx, s.queries, s.data.Generation.ID)
	if err != nil {
		return err
	}
	s.progress = advisory.WatchProgress{Generation: s.data.Generation.ID, Total: len(due)}
	if err := s.lease.Advance(ctx, job.Step{Stage: advisory.StageComparing}); err != nil {
		return err
	}
	s.lease.Report(advisory.StageComparing, s.progress)
	s.watcher = osv.NewWatcher(func(ecosystem string) (string, error) { return s.savePack(ctx, ecosystem) })
	defer s.watcher.Close()
	// One SBOM that cannot be read must not keep the others from being watched.
	var failures error
	for batch := range slices.Chunk(due, batchSize) {
		watches, err := s.queries.Watches(ctx, batch)
		if err != nil {
			return err
		}
		var unchanged []int64
		for _, watch := range watches {
			changed, err := s.look(ctx, watch)
			if failures = cmp.Or(failures, err); err == nil && !changed {
				unchanged = append(unchanged, watch.ScanID)
			}
		}
		if err := s.queries.WatchesConfirm(ctx, s.progress.Generation, unchanged); err != nil {
			return err
		}
		s.progress.Done += len(batch)
		s.lease.Report(advisory.StageComparing, s.progress)
	}
	return failures
}

// look has the SBOM rechecked if its findings would change. One that cannot be rechecked just now stays due.
func (s *sweep) look(ctx context.Context, watch db.SbomWatch) (changed bool, err error) {
	if watch.Packages == nil {
		if watch.Packages, err = s.listPackages(ctx, watch.ScanID); errors.Is(err, pgx.ErrNoRows) {
			return false, nil // The scan was deleted.
		} else if err != nil {
			return false, err
		}
	}
	matches, advisories, err := s.watcher.Look(*watch.Packages)
	if err != nil {
		return false, err
	}
	var exploited []string
	for _, ids := range advisories {
		if s.threats.Of(ids[0], ids).Exploited {
			exploited = append(exploited, ids[0])
		}
	}
	slices.Sort(exploited)
	if watch.Matches == "" && len(matches) == 0 {
		// A scan from before digests were kept is known to be unchanged only if it was clean too.
		if clean, err := s.wasClean(ctx, watch.ScanID); err != nil || clean {
			return false, err
		}
	}
	if matches.Digest() == watch.Matches && slices.Equal(slices.Compact(exploited), watch.Exploited) {
		return false, nil
	}
	accepted, err := s.Scans.Recheck(ctx, watch.ScanID, s.progress.Generation)
	if accepted {
		s.progress.Changed++
	}
	return true, err
}

func (s *sweep) wasClean(ctx context.Context, scanID int64) (bool, error) {
	rows, err := s.queries.ScansByID(ctx, []int64{scanID})
	return len(rows) == 0 || !slices.ContainsFunc(rows[0].Coverage, func(c finding.Coverage) bool { return c.Scanner == osv.Scanner && c.Findings > 0 }), err
}

// listPackages makes the watch list of an SBOM that was not watched when it was published.
func (s *sweep) listPackages(ctx context.Context, scanID int64) (*string, error) {
	artifact, err := s.queries.Artifact(ctx, scanID, protocol.SBOM)
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(evidence.OpenSBOM(ctx, s.queries, artifact))
	if err != nil {
		return nil, err
	}
	document, err := sbom.Published(content, max(artifact.Size, s.Limits.SBOMBytes))
	if err != nil {
		return nil, err
	}
	list := osv.WatchList(slices.Concat(document.Components, document.Subjects))
	return &list, s.queries.WatchSetPackages(ctx, scanID, &list)
}

func (s *sweep) savePack(ctx context.Context, ecosystem string) (string, error) {
	at := slices.IndexFunc(s.data.Generation.Packs, func(pack protocol.Pack) bool { return pack.Ecosystem == ecosystem })
	if at < 0 {
		return "", nil
	}
	file, err := os.Create(filepath.Join(s.dir, ecosystem))
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, s.data.Open(ctx, s.queries, s.data.Generation.Packs[at]))
	return file.Name(), errors.Join(err, file.Close())
}
