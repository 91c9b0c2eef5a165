package history

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/identity"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
)

// maxListedFixes is how many of the findings that a scan fixed are kept by id.
const maxListedFixes = 100

// Predecessors are the scans that a new one is compared with: for each of its targets and scanners,
// the default branch's standing and then its own branch's.
type Predecessors struct {
	*Reader
	scan  db.Scan
	scans []*predecessor
	// Baselines has, per scanner, the default branch's latest scan that covered it wholly, or else its latest.
	Baselines map[string]int64
	// BaselineScans also has the incomplete scans that added to those.
	BaselineScans []int64
}

type predecessor struct {
	*evidence.Scan
	// entries are those of the scanners for which it stands.
	entries   []identity.Entry
	isDefault bool
}

// Predecessors loads them for a scan whose coverage is filled in. It locks them against deletion until the
// transaction ends, since the new scan will share their rows.
func (r *Reader) Predecessors(ctx context.Context, scan db.Scan) (*Predecessors, error) {
	refs := refsOf(scan)
	defaultRef := BranchRef(r.Project.DefaultBranch)
	parts, err := r.Queries.PartsOfRefs(ctx, r.Project.ID, append(refs, defaultRef))
	if err != nil {
		return nil, err
	}
	p := &Predecessors{Reader: r, scan: scan, Baselines: map[string]int64{}, BaselineScans: []int64{}}
	// Each has, by scan, the scanners for which it stands there. One scan can stand in both, for different scanners.
	ofDefault, own := map[int64][]string{}, map[int64][]string{}
	var ids []int64
	for _, coverage := range scan.Coverage {
		for n, ref := range append([]string{defaultRef}, slices.DeleteFunc(slices.Clone(refs), func(ref string) bool { return ref == defaultRef })...) {
			part, found := partFor(parts, ref, partKey{target: TargetOf(scan, coverage), scanner: coverage.Scanner, source: isSource(scan)})
			// A scan looks back in its own standing, whichever finishes first. It takes the default branch as that is now.
			if found && part.LatestScanID > scan.ID && slices.Contains(refs, ref) {
				if part, err = r.partBefore(ctx, part, scan.ID); err != nil {
					return nil, err
				}
			}
			for _, id := range part.ScanIds {
				if n == 0 {
					ofDefault[id] = append(ofDefault[id], coverage.Scanner)
				} else if !slices.Contains(ofDefault[id], coverage.Scanner) {
					own[id] = append(own[id], coverage.Scanner)
				}
			}
			if ids = append(ids, part.ScanIds...); n == 0 && len(part.ScanIds) > 0 {
				p.Baselines[coverage.Scanner] = cmp.Or(part.WholeScanID, part.ScanIds[0])
			}
		}
	}
	if ids = slices.Compact(slices.Sorted(slices.Values(ids))); len(ids) == 0 {
		return p, nil
	}
	locked, err := r.Queries.ScansKeep(ctx, ids)
	if err != nil {
		return nil, err
	}
	if len(locked) < len(ids) {
		// One was deleted just now, so the standing has changed.
		return r.Predecessors(ctx, scan)
	}
	for _, row := range slices.Backward(locked) {
		if ofDefault[row.ID] != nil {
			p.BaselineScans = append(p.BaselineScans, row.ID)
		}
		if err := cmp.Or(p.add(ctx, row, ofDefault[row.ID], true), p.add(ctx, row, own[row.ID], false)); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// partFor finds a part. A report from before scans had targets stands in for any target of its scanner.
func partFor(parts []db.Part, ref string, key partKey) (db.Part, bool) {
	for _, wanted := range []partKey{key, {target: unknownTarget, scanner: key.scanner}} {
		if at := slices.IndexFunc(parts, func(part db.Part) bool { return part.Ref == ref && keyOf(part) == wanted && len(part.ScanIds) > 0 }); at >= 0 {
			return parts[at], true
		}
	}
	return db.Part{}, false
}

// add takes a scan's findings by those scanners, if there are any scanners.
func (p *Predecessors) add(ctx context.Context, row db.ScansKeepRow, scanners []string, isDefault bool) error {
	if len(scanners) == 0 {
		return nil
	}
	scan, err := p.ScanAt(ctx, row.ID, row.FindingsRevision)
	if err != nil {
		return err
	}
	entries, err := p.Entries(ctx, row.ID)
	if wanted := scan.Any(facet.Scanner, scanners...); wanted.GetCardinality() < uint64(scan.Size) {
		entries = slices.DeleteFunc(slices.Clone(entries), func(entry identity.Entry) bool { return !wanted.Contains(entry.Ordinal) })
	}
	p.scans = append(p.scans, &predecessor{Scan: scan, entries: entries, isDefault: isDefault})
	return err
}

// SharedRow returns the row in which a predecessor stores this very finding.
func (p *Predecessors) SharedRow(entry identity.Entry) (row int64, found bool) {
	for _, earlier := range p.scans {
		if before, found := identity.Find(earlier.entries, entry.Key); found && before.Digest == entry.Digest && earlier.Present.Contains(before.Ordinal) {
			return earlier.Layout.Row(before.Ordinal), true
		}
	}
	return 0, false
}

// SameLists returns the predecessors' rules or components that have that digest.
func (p *Predecessors) SameLists(ctx context.Context, kind, digest string) ([]db.ScanList, error) {
	if len(p.scans) == 0 {
		return nil, nil
	}
	ids := make([]int64, len(p.scans))
	for i, earlier := range p.scans {
		ids[i] = earlier.ID
	}
	return p.Queries.ScanListsLike(ctx, ids, kind, digest)
}

// Recognise gives each finding of the new scan its identity, and stores those. The scan's rows must be readable.
func (p *Predecessors) Recognise(ctx context.Context, scan *evidence.Scan, entries []identity.Entry) error {
	side := func(scan *evidence.Scan, entries []identity.Entry) identity.Scan {
		return identity.Scan{Entries: entries, Paths: sync.OnceValue(scan.PathSet), Load: func(ordinals []uint32, use func(uint32, *finding.Finding)) error {
			return scan.Each(ctx, p.Queries, ordinals, use)
		}}
	}
	var earlier []identity.Scan
	for _, isDefault := range []bool{true, false} {
		for _, before := range p.scans {
			if before.isDefault == isDefault {
				earlier = append(earlier, side(before.Scan, before.entries))
			}
		}
	}
	identity.Sort(entries)
	links, err := identity.Match(side(scan, entries), earlier, func() (map[identity.ID]identity.ID, error) {
		rows, err := p.Queries.IdentityLinks(ctx, p.Project.ID)
		links := make(map[identity.ID]identity.ID, len(rows))
		for _, row := range rows {
			links[row.Key] = row.Identity
		}
		return links, err
	})
	if err != nil {
		return err
	}
	if len(links) > 0 {
		var keys, identities [][16]byte
		for key, id := range links {
			keys, identities = append(keys, key), append(identities, id)
		}
		if err := p.Queries.IdentityLinksAdd(ctx, p.Project.ID, keys, identities); err != nil {
			return err
		}
	}
	return evidence.WriteEntries(ctx, p.Queries, scan.ID, entries)
}

// Comparison is how a scan differs from the default branch's standing.
type Comparison struct {
	// Regressions are the findings that a person had marked fixed.
	New, Regressions *facet.Set
	// Fixed counts the standing's findings that the scan no longer has, and FixedIDs lists the first of them.
	Fixed    int
	FixedIDs []int64
}

// Compare judges recognised entries. A finding that was deleted from the standing is still not new.
func (p *Predecessors) Compare(ctx context.Context, entries []identity.Entry) (Comparison, error) {
	c := Comparison{New: roaring.New(), Regressions: roaring.New(), FixedIDs: []int64{}}
	// The value says whether the new scan has it too.
	baseline := map[identity.ID]bool{}
	for _, earlier := range p.scans {
		for i := 0; earlier.isDefault && i < len(earlier.entries); i++ {
			baseline[earlier.entries[i].Identity] = false
		}
	}
	var originals map[identity.ID]*Original
	anyFixed, err := p.Queries.ProjectHasFixedDecisions(ctx, p.Project.ID)
	if anyFixed {
		originals, err = p.Originals(ctx, p.scan.Branch)
	}
	if err != nil {
		return c, err
	}
	var fresh []uint32
	for _, entry := range entries {
		_, known := baseline[entry.Identity]
		if known {
			baseline[entry.Identity] = true
		}
		if !known || entry.Masked {
			fresh = append(fresh, entry.Ordinal)
		}
		if original := originals[entry.Identity]; original != nil && original.State == finding.Fixed {
			c.Regressions.Add(entry.Ordinal)
		}
	}
	c.New = evidence.SetOf(fresh)
	return c, p.countFixed(ctx, baseline, &c)
}

func (p *Predecessors) countFixed(ctx context.Context, stillFound map[identity.ID]bool, c *Comparison) (err error) {
	var covered []string
	for _, coverage := range p.scan.Coverage {
		if coversWholly(p.scan.Coverage, coverage) {
			covered = append(covered, coverage.Scanner)
		}
	}
	var scope *scope
	for _, earlier := range p.scans {
		if !earlier.isDefault {
			continue
		}
		examined := roaring.And(earlier.Any(facet.Scanner, covered...), earlier.Present)
		for _, entry := range earlier.entries {
			if stillFound[entry.Identity] {
				continue
			}
			if stillFound[entry.Identity] = true; !examined.Contains(entry.Ordinal) {
				continue
			}
			if scope == nil {
				if scope, err = scopeOf(ctx, p.Queries, p.scan); err != nil {
					return err
				}
			}
			if why, err := scope.whyNotFound(ctx, earlier.Scan, entry.Ordinal); err != nil {
				return err
			} else if why == "" {
				c.FixedIDs = append(c.FixedIDs, finding.ID(earlier.ID, entry.Ordinal))
			}
		}
	}
	// Ordinals put the worst first.
	slices.SortFunc(c.FixedIDs, func(a, b int64) int {
		return cmp.Or(cmp.Compare(a%finding.MaxPerScan, b%finding.MaxPerScan), cmp.Compare(a, b))
	})
	c.Fixed, c.FixedIDs = len(c.FixedIDs), c.FixedIDs[:min(len(c.FixedIDs), maxListedFixes)]
	return nil
}
