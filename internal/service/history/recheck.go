package history

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/scanstatus"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/store/db"
)

// Submitted returns the id of the scan that someone submitted: the scan's own, or that of the one that it rechecks.
func Submitted(scan db.Scan) int64 { return cmp.Or(scan.Rechecks, scan.ID) }

// ReportedAt is when the code was seen. A recheck does not make that any later.
func ReportedAt(scan db.Scan) time.Time { return *cmp.Or(scan.ReportedAt, &scan.AcceptedAt) }

// IsVoid tells a recheck that failed or was cancelled. It says nothing of the project, so it enters no standing.
func IsVoid(scan db.Scan) bool {
	return scan.Rechecks != 0 && scan.Status != scanstatus.Completed && scan.Status != scanstatus.Partial
}

// matcherParts returns the matcher's parts that the scan has reported for.
func (r *Reader) matcherParts(ctx context.Context, scanID int64) ([]db.Part, error) {
	parts, err := r.Queries.PartsAttemptedBy(ctx, scanID)
	return slices.DeleteFunc(parts, func(part db.Part) bool { return part.Scanner != osv.Scanner || part.Failed }), err
}

// WatchedFor returns the default branch and the watched release for which the scan has the latest SBOM. Either may be empty.
func (r *Reader) WatchedFor(ctx context.Context, scanID int64) (branch, release string, err error) {
	parts, err := r.matcherParts(ctx, scanID)
	for _, part := range parts {
		watched, err := r.isWatched(ctx, part.Ref)
		if err != nil {
			return "", "", err
		}
		if ofBranch, ofRelease := SplitRef(part.Ref); watched && part.LatestScanID == scanID {
			branch, release = cmp.Or(ofBranch, branch), cmp.Or(ofRelease, release)
		}
	}
	return branch, release, err
}

// Rechecked returns the scans whose findings a recheck that has not yet entered will replace, the latest first.
// It reports false if their parts were retired meanwhile.
func (r *Reader) Rechecked(ctx context.Context, recheck db.Scan) (scanIDs []int64, stands bool, err error) {
	parts, err := r.matcherParts(ctx, recheck.Rechecks)
	refs, found := refsOf(recheck), 0
	for _, part := range parts {
		if !slices.Contains(refs, part.Ref) {
			continue
		}
		before, err := r.partBefore(ctx, part, recheck.ID)
		if err != nil {
			return nil, false, err
		}
		scanIDs, found = append(scanIDs, before.ScanIds...), found+1
	}
	slices.SortFunc(scanIDs, func(a, b int64) int { return cmp.Compare(b, a) })
	return slices.Compact(scanIDs), found == len(refs), err
}

// asSubmitted returns copies of the parts that name submitted scans in place of their rechecks, since a recheck is no new report.
func asSubmitted(ctx context.Context, queries *db.Queries, parts []*db.Part) ([]*db.Part, error) {
	var ids []int64
	for _, part := range parts {
		if part.Scanner == osv.Scanner {
			ids = append(ids, part.LatestScanID, part.WholeScanID)
		}
	}
	if len(ids) == 0 || !slices.ContainsFunc(parts, func(part *db.Part) bool { return part.Failed || part.Target == unknownTarget }) {
		return parts, nil
	}
	scans, err := queries.ScansByID(ctx, ids)
	origins := map[int64]int64{}
	for _, scan := range scans {
		origins[scan.ID] = scan.Rechecks
	}
	copies := make([]*db.Part, len(parts))
	for i, part := range parts {
		copies[i] = new(*part)
		copies[i].LatestScanID, copies[i].WholeScanID = cmp.Or(origins[part.LatestScanID], part.LatestScanID), cmp.Or(origins[part.WholeScanID], part.WholeScanID)
	}
	return copies, err
}

// isOutdated tells a recheck among some scans whose SBOM a later submission has replaced.
func isOutdated(recheck db.Scan, scans []db.Scan) bool {
	return recheck.Rechecks != 0 && slices.ContainsFunc(scans, func(other db.Scan) bool {
		return Submitted(other) > recheck.Rechecks && isSource(other) == isSource(recheck) && slices.ContainsFunc(other.Coverage, func(c finding.Coverage) bool {
			return c.Scanner == osv.Scanner && TargetOf(other, c) == TargetOf(recheck, recheck.Coverage[0])
		})
	})
}

// KnownPackages returns those of the fresh findings that the default branch has too, though its scan does not show
// them yet: they are on a package that its SBOM has in the same file and version, and it used other advisory data.
func (p *Predecessors) KnownPackages(ctx context.Context, scan *facet.View, fresh *facet.Set) (*facet.Set, error) {
	known, baselineID := roaring.New(), p.Baselines[osv.Scanner]
	matched := roaring.And(fresh, scan.Any(facet.Scanner, osv.Scanner))
	if baselineID == 0 || matched.IsEmpty() || p.scan.Branch == p.Project.DefaultBranch || p.scan.Rechecks != 0 {
		return known, nil
	}
	baseline, err := p.Queries.ScansByID(ctx, []int64{baselineID})
	if err != nil || len(baseline) == 0 || generationOf(baseline[0]) == generationOf(p.scan) {
		return known, err
	}
	packageOf, wanted := scan.Lookup(facet.Package), map[string]bool{}
	for ordinal := range roaring.Values(matched) {
		wanted[packageOf(ordinal)] = true
	}
	components, err := p.Queries.Components(ctx, db.ComponentsParams{ScanID: baselineID, OnlyListed: true, Listed: slices.Collect(maps.Keys(wanted)), Most: math.MaxInt32})
	declared := map[[2]string]bool{}
	for _, c := range components {
		// A finding has no path if no file declares its package.
		for _, path := range append(c.Paths, "") {
			declared[[2]string{facet.PackageKey(c.Name, c.Version), path}] = true
		}
	}
	for ordinal := range roaring.Values(matched) {
		if declared[[2]string{packageOf(ordinal), scan.PathOf(ordinal)}] {
			known.Add(ordinal)
		}
	}
	return known, err
}

func generationOf(scan db.Scan) (generation int64) {
	for _, coverage := range scan.Coverage {
		generation = max(generation, coverage.Generation)
	}
	return generation
}
