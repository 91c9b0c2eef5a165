package review

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/identity"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
)

// edit is a change of one scan, whose lock the session holds. Its snapshot includes what it has recorded so far.
type edit struct {
	snapshot
	session *Session
	row     db.Scan
	// now is the database's time once the locks were held.
	now time.Time
}

// entry is one decision on some findings. No finding is in two entries of one revision.
type entry struct {
	apitype.Decision
	ordinals *facet.Set
	// undoes is the collection revision whose decision an undo or a withdrawal takes back.
	undoes *int64
	// copies has, for a reapplied entry, the findings that each original is carried to.
	copies map[int64]*facet.Set
}

// record appends the entries to the history as the scan's next revision. Only undos and withdrawals mix.
func (e *edit) record(ctx context.Context, actor auth.Actor, entries ...entry) error {
	rows, err := e.insert(ctx, actor, entries)
	if err != nil {
		return err
	}
	kind, all := entries[0].Kind, roaring.New()
	for _, item := range entries {
		all.Or(item.ordinals)
	}
	if kind != evidence.KindDeletion && kind != evidence.KindReapplied {
		if err := e.link(ctx, entries, rows, all); err != nil {
			return err
		}
	}
	stands := e.row.FinishedAt != nil && !e.row.Superseded
	var identities []identity.Entry
	if stands || kind == evidence.KindDecision {
		if identities, err = e.EntriesOf(ctx, e.queries, all); err != nil {
			return err
		}
	}
	if e.Scan, err = e.After(e.Revision+1, rows); err != nil {
		return err
	}
	e.session.Edited(e.Scan)
	if kind == evidence.KindDecision {
		err = e.keepOriginals(ctx, entries, rows, identities)
	}
	if err != nil || !stands {
		return err
	}
	return e.session.Changed(ctx, e.Scan, identities, actor.Name)
}

// keepOriginals lets each of a person's decisions carry over to later scans.
func (e *edit) keepOriginals(ctx context.Context, entries []entry, rows []db.DecisionsBetweenRow, identities []identity.Entry) error {
	if len(entries) == 1 {
		return e.session.Decided(ctx, rows[0].ID, e.branch, identities)
	}
	byOrdinal := make(map[uint32]identity.Entry, len(identities))
	for _, known := range identities {
		byOrdinal[known.Ordinal] = known
	}
	decided := make(map[int64][]identity.Entry, len(entries))
	for i, item := range entries {
		for ordinal := range roaring.Values(item.ordinals) {
			decided[rows[i].ID] = append(decided[rows[i].ID], byOrdinal[ordinal])
		}
	}
	return e.session.DecidedEach(ctx, e.branch, decided)
}

// insert stores the entries, and returns them as a later reader of the history would.
func (e *edit) insert(ctx context.Context, actor auth.Actor, entries []entry) (rows []db.DecisionsBetweenRow, err error) {
	params, rows := make([]db.DecisionsCreateParams, len(entries)), make([]db.DecisionsBetweenRow, len(entries))
	for i, item := range entries {
		ordinals := item.ordinals.Clone()
		ordinals.RunOptimize()
		rows[i] = db.DecisionsBetweenRow{Kind: item.Kind, State: item.State, ExpiresAt: item.ExpiresAt}
		if rows[i].Ordinals, err = ordinals.ToBytes(); err != nil {
			return nil, err
		}
		if item.copies != nil {
			rows[i].Copies = evidence.EncodeCopies(item.copies)
		}
		params[i] = db.DecisionsCreateParams{
			ScanID: e.ID, ScanRevision: e.Revision + 1, Kind: item.Kind, State: item.State, Reason: item.Reason, ExpiresAt: item.ExpiresAt,
			Actor: actor.Name, Client: actor.Client, UndoneRevision: item.undoes, Ordinals: rows[i].Ordinals, Copies: rows[i].Copies,
		}
	}
	batch := e.queries.DecisionsCreate(ctx, params)
	batch.QueryRow(func(i int, id int64, failure error) { rows[i].ID, err = id, cmp.Or(err, failure) })
	return rows, cmp.Or(err, batch.Close())
}

// linkBatch bounds the findings whose histories are extended by one statement, and so the memory of a bulk decision.
const linkBatch = 50_000

// link adds the entries to their findings' histories, each as that finding's next revision.
func (e *edit) link(ctx context.Context, entries []entry, rows []db.DecisionsBetweenRow, all *facet.Set) error {
	copies := e.copies()
	for ordinals := range slices.Chunk(all.ToArray(), linkBatch) {
		batch := roaring.BitmapOf(ordinals...)
		current, err := latestReferences(ctx, e.queries, e.FindingIDs(roaring.And(batch, e.Decided).ToArray()), copies, e.LastDecision)
		if err != nil {
			return err
		}
		var findingIDs, decisionIDs []int64
		var revisions []int32
		for i, item := range entries {
			for ordinal := range roaring.Values(roaring.And(item.ordinals, batch)) {
				id := finding.ID(e.ID, ordinal)
				findingIDs, decisionIDs = append(findingIDs, id), append(decisionIDs, rows[i].ID)
				revisions = append(revisions, max(current[id].revision, 1)+1)
			}
		}
		if err := e.queries.FindingDecisionsAppend(ctx, findingIDs, decisionIDs, revisions); err != nil {
			return err
		}
	}
	return nil
}
