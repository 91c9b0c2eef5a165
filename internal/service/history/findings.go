package history

import (
	"context"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/identity"
	tree "vaglio/internal/scanner/source"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
)

// source is a scan that a part's findings come from, with quick ways to what its facets say of one.
type source struct {
	*evidence.Scan
	state, severity, category, rule, pkg func(ordinal uint32) string
	gateSecrets, blocked, exploited      *facet.Set
	expiries                             func() map[uint32]int64
}

func (r *Reader) newSource(ctx context.Context, scan *evidence.Scan) (*source, error) {
	blocked, exploited, err := r.policyMarks(ctx, scan)
	return &source{
		blocked: blocked, exploited: exploited,
		Scan: scan, state: scan.Lookup(facet.State), severity: scan.Lookup(facet.Severity), category: scan.Lookup(facet.Category),
		rule: scan.Lookup(facet.Rule), pkg: scan.Lookup(facet.Package), gateSecrets: scan.GateSecrets(), expiries: sync.OnceValue(scan.Expiries),
	}, err
}

// expiry is when the decision on a finding in that state ends, in Unix microseconds, or 0.
func (s *source) expiry(ordinal uint32, state finding.State) int64 {
	if !state.MayExpire() {
		return 0
	}
	return s.expiries()[ordinal]
}

// standingFinding is one finding of a part's standing.
type standingFinding struct {
	*identity.Entry
	from *source
}

// findingsOf returns the part's findings, each from the latest of its scans that has it, and the scans that they come from.
// A finding that was deleted there is left out, even if an earlier scan has it too.
func (r *Reader) findingsOf(ctx context.Context, part *db.Part) (findings []standingFinding, scanIDs []int64, err error) {
	scanIDs = []int64{}
	later := map[identity.ID]struct{}{}
	for n, scanID := range part.ScanIds {
		scan, err := r.Scan(ctx, scanID)
		if err != nil {
			return nil, nil, err
		}
		entries, err := r.Entries(ctx, scanID)
		if err != nil {
			return nil, nil, err
		}
		byOrdinal := make([]*identity.Entry, scan.Size)
		for i := range entries {
			byOrdinal[entries[i].Ordinal] = &entries[i]
		}
		from, err := r.newSource(ctx, scan)
		if err != nil {
			return nil, nil, err
		}
		needed, own := scanID == part.WholeScanID, scan.Any(facet.Scanner, part.Scanner)
		findings = slices.Grow(findings, int(own.GetCardinality()))
		for ordinal := range roaring.Values(own) {
			entry := byOrdinal[ordinal]
			if entry == nil {
				continue // It was deleted before identities were kept.
			}
			if _, replaced := later[entry.Identity]; replaced {
				continue
			}
			if needed = true; scan.Present.Contains(ordinal) {
				findings = append(findings, standingFinding{entry, from})
			}
			if n < len(part.ScanIds)-1 {
				later[entry.Identity] = struct{}{}
			}
		}
		if needed {
			scanIDs = append(scanIDs, scanID)
		}
	}
	return findings, scanIDs, nil
}

// change is one finding that came into a watched part, changed there, or left it.
type change struct {
	part *db.Part
	standingFinding
	gone bool
	// why is empty for a finding that is gone because it was fixed.
	why apitype.ClosedBecause
}

// differences compares a part's findings before and after.
func (t *Tx) differences(part *db.Part, before, after []standingFinding) (changes []change) {
	places := make(map[identity.ID]int32, len(before))
	for i, f := range before {
		places[f.Identity] = int32(i)
	}
	remains := make([]bool, len(before))
	changes = make([]change, 0, max(len(after)-len(before), 0))
	for _, f := range after {
		at, known := places[f.Identity]
		if known {
			remains[at] = true
		}
		if !known || !t.isUnchanged(before[at], f) {
			changes = append(changes, change{part: part, standingFinding: f})
		}
	}
	for i, f := range before {
		if !remains[i] {
			changes = append(changes, change{part: part, standingFinding: f, gone: true})
		}
	}
	return changes
}

func (t *Tx) isUnchanged(before, after standingFinding) bool {
	// Old scans share no rows. Pointing each alert to every scan's row in turn would make the replay far slower, so that is done once at its end.
	sameRow := t.replaying || before.from.Layout.Row(before.Ordinal) == after.from.Layout.Row(after.Ordinal)
	state := finding.State(after.from.state(after.Ordinal))
	return before.Digest == after.Digest && sameRow && finding.State(before.from.state(before.Ordinal)) == state &&
		before.from.expiry(before.Ordinal, state) == after.from.expiry(after.Ordinal, state)
}

// scope tells whether a finding that a scan lacks was fixed, or only could not be found by it.
type scope struct {
	scan       db.Scan
	exclusions []string
	// keyReplacedAt is set if the instance key was replaced before this scan was published.
	keyReplacedAt *time.Time
	queries       *db.Queries
	published     map[int64]time.Time
}

func scopeOf(ctx context.Context, queries *db.Queries, scan db.Scan) (*scope, error) {
	options, err := optionsOf(ctx, queries, scan)
	if err != nil {
		return nil, err
	}
	s := &scope{scan: scan, exclusions: options.Exclusions, queries: queries, published: map[int64]time.Time{}}
	replacedAt, err := queries.InstanceKeyReplacedAt(ctx)
	if replacedAt != nil && (scan.PublishedAt == nil || scan.PublishedAt.After(*replacedAt)) {
		s.keyReplacedAt = replacedAt
	}
	return s, err
}

// whyNotFound returns nothing for an earlier scan's finding that this scan would have found if it were still there.
func (s *scope) whyNotFound(ctx context.Context, earlier *evidence.Scan, ordinal uint32) (apitype.ClosedBecause, error) {
	if file := earlier.PathOf(ordinal); tree.Match(s.exclusions, file) || s.isInAcceptedGap(file) && earlier.Has(facet.Category, string(finding.Vulnerability), ordinal) {
		return apitype.ClosedAsExcluded, nil
	}
	if s.keyReplacedAt == nil {
		return "", nil
	}
	if _, known := s.published[earlier.ID]; !known {
		rows, err := s.queries.ScansByID(ctx, []int64{earlier.ID})
		if err != nil {
			return "", err
		}
		s.published[earlier.ID] = *rows[0].PublishedAt
	}
	if s.published[earlier.ID].Before(*s.keyReplacedAt) {
		return apitype.ClosedAsKeyReplaced, nil
	}
	return "", nil
}

// isInAcceptedGap reports whether the file lies beside a manifest whose missing lock file was accepted, as that lock file did.
func (s *scope) isInAcceptedGap(file string) bool {
	for _, coverage := range s.scan.Coverage {
		for _, gap := range coverage.Gaps {
			if kind, manifest := finding.SplitGapName(gap.Name); gap.Accepted && kind == finding.NoLockFile && manifest != file && path.Dir(manifest) == path.Dir(file) {
				return true
			}
		}
	}
	return false
}
