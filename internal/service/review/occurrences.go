package review

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/identity"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
)

// occurrenceScans is how many of a project's latest scans are searched for a finding's occurrences.
const occurrenceScans = 100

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

	copiesCheckedAt *time.Time
}

// occurrences returns the same finding in the project's other recent scans, with the decision in force on each.
func (s *Service) occurrences(ctx context.Context, r snapshot, f apitype.Finding, own identity.Entry) ([]Occurrence, error) {
	occurrences, err := r.locateOccurrences(ctx, f, own)
	if err != nil || len(occurrences) == 0 {
		return occurrences, err
	}
	if err := decideOccurrences(ctx, r.queries, occurrences); err != nil {
		return nil, err
	}
	var expired []int64
	for _, o := range occurrences {
		if o.Decision != nil && o.Decision.ExpiredBy(time.Now()) {
			expired = append(expired, o.ScanID)
		}
	}
	if err := s.SettleEach(ctx, expired); err != nil || len(expired) == 0 {
		return occurrences, err
	}
	return occurrences, decideOccurrences(ctx, r.queries, occurrences)
}

func (r snapshot) locateOccurrences(ctx context.Context, f apitype.Finding, own identity.Entry) ([]Occurrence, error) {
	scans, err := r.queries.ScansRecent(ctx, r.projectID, occurrenceScans)
	if scans = slices.DeleteFunc(scans, func(scan db.ScansRecentRow) bool { return scan.ID == r.ID }); err != nil || len(scans) == 0 {
		return []Occurrence{}, err
	}
	// After a rename the identity is the key that the finding had before.
	keys := slices.Compact([]identity.ID{own.Key, own.Identity})
	var places []evidence.Place
	var scanIDs []int64
	for _, scan := range scans {
		for _, key := range keys {
			places = append(places, evidence.Place{ScanID: scan.ID, Key: key})
		}
		scanIDs = append(scanIDs, scan.ID)
	}
	entries, err := evidence.Find(ctx, r.queries, places)
	if err != nil {
		return nil, err
	}
	deleted, err := evidence.Deleted(ctx, r.queries, scanIDs)
	if err != nil {
		return nil, err
	}
	// Findings with one digest are on one line, so one of them is read.
	occurrences, digests, samples := []Occurrence{}, []uint64(nil), map[uint64]int64{}
	for _, scan := range scans {
		for _, key := range keys {
			entry, found := entries[evidence.Place{ScanID: scan.ID, Key: key}]
			if id := finding.ID(scan.ID, entry.Ordinal); found && entry.Identity == own.Identity && !deleted[id] {
				occurrences = append(occurrences, Occurrence{
					FindingID: id, ScanID: scan.ID, Branch: scan.Branch, Commit: scan.Commit, Line: f.Line, AcceptedAt: scan.AcceptedAt, copiesCheckedAt: scan.CopiesCheckedAt,
				})
				digests, samples[entry.Digest] = append(digests, entry.Digest), id
			}
		}
	}
	if delete(samples, own.Digest); len(samples) == 0 {
		return occurrences, nil
	}
	lines, err := evidence.Lines(ctx, r.queries, slices.Collect(maps.Values(samples)))
	for i, digest := range digests {
		if digest != own.Digest {
			occurrences[i].Line = lines[samples[digest]]
		}
	}
	return occurrences, err
}

func decideOccurrences(ctx context.Context, queries *db.Queries, occurrences []Occurrence) error {
	ids, ordinals := make([]int64, len(occurrences)), map[int64]uint32{}
	for i, o := range occurrences {
		ids[i] = o.FindingID
		_, ordinals[o.ScanID] = finding.Split(o.FindingID)
	}
	rows, err := queries.DecisionsWithCopies(ctx, slices.Collect(maps.Keys(ordinals)))
	if err != nil {
		return err
	}
	copies := scanCopies{}
	for _, row := range rows {
		carried, err := evidence.DecodeCopies(row.ID, row.Copies, new(ordinals[row.ScanID]))
		if err != nil {
			return err
		}
		copies[row.ScanID] = append(copies[row.ScanID], carried...)
	}
	latest, err := latestDecisions(ctx, queries, ids, copies, math.MaxInt64)
	if err != nil {
		return err
	}
	originals, err := originalsOf(ctx, queries, latest)
	for i, id := range ids {
		o := &occurrences[i]
		o.State, o.Decision = finding.Open, nil
		// Its scan may not have been read since an undo.
		if decision := latest[id].Decision; decision != nil && !isUndoneSince(originals[decision.OriginalID], o.copiesCheckedAt) {
			o.State, o.Decision = decision.State, decision
		}
	}
	return err
}
