package evidence

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/go-json-experiment/json"

	"vaglio/internal/model/finding"
	"vaglio/internal/store/db"
)

const rowBatch = 5000

// Rows returns the rows of the findings with those ordinals, in the order of the ordinals and under the findings' own ids.
// It leaves out rows that no longer exist.
func (s *Scan) Rows(ctx context.Context, queries *db.Queries, ordinals []uint32) ([]db.Finding, error) {
	ordinals = slices.Sorted(slices.Values(ordinals))
	ids := make([]int64, len(ordinals))
	for i, ordinal := range ordinals {
		ids[i] = s.Layout.Row(ordinal)
	}
	stored, err := queries.Findings(ctx, ids)
	rows := make([]db.Finding, 0, len(stored))
	for i, id := range ids {
		if at, found := slices.BinarySearchFunc(stored, id, func(row db.Finding, id int64) int { return cmp.Compare(row.ID, id) }); found {
			rows = append(rows, stored[at])
			rows[len(rows)-1].ID, rows[len(rows)-1].ScanID = finding.ID(s.ID, ordinals[i]), s.ID
		}
	}
	return rows, err
}

// Each hands over the findings with those ordinals that were not deleted, a batch in memory at a time.
func (s *Scan) Each(ctx context.Context, queries *db.Queries, ordinals []uint32, use func(ordinal uint32, f *finding.Finding)) error {
	for batch := range slices.Chunk(ordinals, rowBatch) {
		rows, err := s.Rows(ctx, queries, batch)
		if err != nil {
			return err
		}
		for i := range rows {
			f, err := FindingOf(&rows[i])
			if err != nil {
				return err
			}
			if _, ordinal := finding.Split(rows[i].ID); s.Present.Contains(ordinal) {
				use(ordinal, &f)
			}
		}
	}
	return nil
}

// FindingOf returns the finding that a row holds.
func FindingOf(row *db.Finding) (finding.Finding, error) {
	f := finding.Finding{
		Scanner: row.Scanner, Rule: row.Rule, Category: finding.Category(row.Category), Severity: finding.Severity(row.Severity),
		Path: row.Path, Line: row.Line, Column: row.StartColumn, EndLine: row.EndLine, Message: row.Message, Snippet: row.Snippet,
		SnippetLine: row.SnippetLine, Fingerprint: row.Fingerprint, Twins: row.Twins, SuppressedInSource: row.SuppressedInSource,
	}
	err := json.Unmarshal([]byte(row.Metadata), &f.Metadata)
	return f, err
}

// Deleted returns the ids of the findings that were deleted from any of those scans.
func Deleted(ctx context.Context, queries *db.Queries, scanIDs []int64) (map[int64]bool, error) {
	rows, err := queries.DecisionsDeleting(ctx, scanIDs)
	deleted := map[int64]bool{}
	for _, row := range rows {
		ordinals := roaring.New()
		if err := ordinals.UnmarshalBinary(row.Ordinals); err != nil {
			return nil, err
		}
		for ordinal := range roaring.Values(ordinals) {
			deleted[finding.ID(row.ScanID, ordinal)] = true
		}
	}
	return deleted, err
}

// Lines returns the line of each of some findings of different scans, without loading those scans' facets.
func Lines(ctx context.Context, queries *db.Queries, findingIDs []int64) (map[int64]int32, error) {
	ordinals := map[int64]uint32{}
	for _, id := range findingIDs {
		scanID, ordinal := finding.Split(id)
		ordinals[scanID] = ordinal
	}
	layouts, err := queries.LayoutsOf(ctx, slices.Collect(maps.Keys(ordinals)))
	if err != nil {
		return nil, err
	}
	users := map[int64][]int64{}
	for _, stored := range layouts {
		layout, err := decodeLayout(stored.ScanID, stored.Layout, finding.MaxPerScan)
		if err != nil {
			return nil, err
		}
		row := layout.Row(ordinals[stored.ScanID])
		users[row] = append(users[row], finding.ID(stored.ScanID, ordinals[stored.ScanID]))
	}
	rows, err := queries.Findings(ctx, slices.Collect(maps.Keys(users)))
	lines := map[int64]int32{}
	for _, row := range rows {
		for _, id := range users[row.ID] {
			lines[id] = row.Line
		}
	}
	return lines, err
}
