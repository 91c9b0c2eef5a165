package history

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/identity"
	"vaglio/internal/store/db"
)

// Original is a decision that a person made, as far as carrying it over needs to know.
type Original struct {
	ID, ScanID int64
	State      finding.State
	ExpiresAt  *time.Time
}

// Originals returns, by identity, the decision that a person made last on the branch or the default branch and did not undo.
// Carried copies are not among them, so no copy can outrank a person.
func (r *Reader) Originals(ctx context.Context, branch string) (map[identity.ID]*Original, error) {
	rows, err := r.Queries.DecidedIdentitiesOnBranches(ctx, r.Project.ID, []string{branch, r.Project.DefaultBranch})
	latest := map[identity.ID]*Original{}
	var original *Original
	for _, row := range rows {
		// A decision that holds on both branches comes in two rows. Callers group findings by the pointer, so it gets only one.
		if original == nil || original.ID != row.ID {
			original = &Original{ID: row.ID, ScanID: row.ScanID, State: row.State, ExpiresAt: row.ExpiresAt}
		}
		for id := range identity.Unpack(row.Identities) {
			latest[id] = original
		}
	}
	return latest, err
}

// Decided keeps a person's decision, which is already in its scan's history, for later scans.
func (t *Tx) Decided(ctx context.Context, decisionID int64, branch string, entries []identity.Entry) error {
	return t.DecidedEach(ctx, branch, map[int64][]identity.Entry{decisionID: entries})
}

// DecidedEach is Decided for many decisions, by their ids, in one round trip.
func (t *Tx) DecidedEach(ctx context.Context, branch string, decided map[int64][]identity.Entry) (err error) {
	var params []db.OriginalDecisionsCreateParams
	for decisionID, entries := range decided {
		identities := make([]identity.ID, 0, len(entries))
		for _, entry := range entries {
			if !entry.Masked {
				identities = append(identities, entry.Identity)
			}
		}
		params = append(params, db.OriginalDecisionsCreateParams{ID: decisionID, ProjectID: t.Project.ID, Branch: branch, Identities: identity.Pack(identities)})
	}
	batch := t.Queries.OriginalDecisionsCreate(ctx, params)
	batch.Exec(func(_ int, failure error) { err = cmp.Or(err, failure) })
	return cmp.Or(err, batch.Close())
}

// BringAlong lets decisions follow the code into a published scan's branch, as after a merge. It applies to findings that
// appear on this branch for the first time and that the default branch never had. It decides nothing: reapplying does.
// Call it before Enter.
func (t *Tx) BringAlong(ctx context.Context, scan db.Scan) error {
	if scan.Branch == "" || scan.Summary.Total == 0 {
		return nil
	}
	elsewhere, err := t.Queries.DecidedIdentitiesElsewhere(ctx, t.Project.ID, scan.Branch, t.Project.DefaultBranch)
	if err != nil || len(elsewhere) == 0 {
		return err
	}
	decided := map[identity.ID][]int64{}
	for _, row := range elsewhere {
		here := map[identity.ID]bool{}
		for id := range identity.Unpack(row.Here) {
			here[id] = true
		}
		for id := range identity.Unpack(row.Identities) {
			if !here[id] {
				decided[id] = append(decided[id], row.DecisionID)
			}
		}
	}
	arriving, err := t.firstAppearances(ctx, scan, decided)
	if err != nil {
		return err
	}
	byDecision := map[int64][]identity.ID{}
	for _, id := range arriving {
		for _, decisionID := range decided[id] {
			byDecision[decisionID] = append(byDecision[decisionID], id)
		}
	}
	for decisionID, identities := range byDecision {
		err := t.Queries.DecidedIdentitiesAdd(ctx, db.DecidedIdentitiesAddParams{ProjectID: t.Project.ID, Branch: scan.Branch, DecisionID: decisionID, Identities: identity.Pack(identities)})
		if err != nil {
			return err
		}
	}
	return nil
}

// firstAppearances returns those of the decided identities that the scan has, its branch's standing has not, and the default branch never had.
func (t *Tx) firstAppearances(ctx context.Context, scan db.Scan, decided map[identity.ID][]int64) ([]identity.ID, error) {
	if len(decided) == 0 {
		return nil, nil
	}
	entries, err := t.Entries(ctx, scan.ID)
	var arriving []identity.ID
	for _, entry := range entries {
		if decided[entry.Identity] != nil {
			arriving = append(arriving, entry.Identity)
		}
	}
	if err != nil || len(arriving) == 0 {
		return nil, err
	}
	alertIDs, err := t.AlertIDs(ctx, arriving)
	if err != nil {
		return nil, err
	}
	onDefault, err := t.Queries.AlertIDsEverOnDefault(ctx, slices.Collect(maps.Values(alertIDs)))
	if err != nil {
		return nil, err
	}
	arriving = slices.DeleteFunc(arriving, func(id identity.ID) bool {
		_, had := slices.BinarySearch(onDefault, alertIDs[id])
		return had
	})
	if len(arriving) == 0 {
		return nil, nil
	}
	parts, err := t.Queries.PartsOfRefs(ctx, t.Project.ID, []string{BranchRef(scan.Branch)})
	if err != nil {
		return nil, err
	}
	var standing []int64
	for _, part := range parts {
		standing = append(standing, part.ScanIds...)
	}
	had, err := t.identitiesIn(ctx, standing)
	return slices.DeleteFunc(arriving, func(id identity.ID) bool {
		_, known := had[id]
		return known
	}), err
}
