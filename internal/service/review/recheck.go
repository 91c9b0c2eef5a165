package review

import (
	"context"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/identity"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/history"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
)

// concludeRecheck keeps in force the decisions and deletions in the scans that a recheck replaces, whatever the project's
// settings say, since nobody submitted anything. It reports whether the recheck is to enter the standing.
func (n *Session) concludeRecheck(ctx context.Context, scan *db.Scan) (enters bool, err error) {
	replaced, stands, err := n.Rechecked(ctx, *scan)
	if err != nil {
		return false, err
	}
	if !stands || history.IsVoid(*scan) {
		return false, n.Queries.ScansMarkSuperseded(ctx, []int64{scan.ID})
	}
	// A push may have superseded them, and an undo then passed them over.
	if err := n.settle(ctx, replaced); err != nil {
		return false, err
	}
	inForce := map[identity.ID]*apitype.Decision{}
	for _, id := range replaced {
		if err := n.addDecisionsInForce(ctx, id, inForce); err != nil {
			return false, err
		}
	}
	entries, err := n.Entries(ctx, scan.ID)
	if err != nil {
		return false, err
	}
	edited, err := n.edit(ctx, scan.ID, func(e *edit) error { return e.keep(ctx, entries, inForce) })
	scan.FindingsRevision, scan.Summary, scan.NextExpiry = edited.FindingsRevision, edited.Summary, edited.NextExpiry
	return true, err
}

// deletion stands in for the decision on a finding that a maintainer deleted.
var deletion = &apitype.Decision{Kind: evidence.KindDeletion, Reason: "It was deleted from the scan that this one rechecks."}

// addDecisionsInForce adds the matcher's findings of a scan that no later scan has added. An undecided one gets nil, and a deleted one deletion.
func (n *Session) addDecisionsInForce(ctx context.Context, scanID int64, inForce map[identity.ID]*apitype.Decision) error {
	scan, err := n.Scan(ctx, scanID)
	if err != nil {
		return err
	}
	entries, err := n.Entries(ctx, scanID)
	if err != nil {
		return err
	}
	matched := scan.Any(facet.Scanner, osv.Scanner)
	decisions, err := snapshot{Scan: scan, queries: n.Queries}.decisions(ctx, matched.ToArray())
	for _, entry := range entries {
		switch _, later := inForce[entry.Identity]; {
		case later || !matched.Contains(entry.Ordinal):
		case scan.Present.Contains(entry.Ordinal):
			inForce[entry.Identity] = decisions[finding.ID(scanID, entry.Ordinal)].Decision
		default:
			inForce[entry.Identity] = deletion
		}
	}
	return err
}

// keep gives the findings copies of those decisions. One whose time has run out is copied as it is, and then expires here too.
func (e *edit) keep(ctx context.Context, entries []identity.Entry, inForce map[identity.ID]*apitype.Decision) error {
	originals, byOriginal := map[int64]*history.Original{}, map[*history.Original][]uint32{}
	var lapsed, deleted []uint32
	for _, entry := range entries {
		switch decision := inForce[entry.Identity]; {
		case decision == deletion:
			deleted = append(deleted, entry.Ordinal)
		case decision == nil || decision.State == finding.Open:
		case decision.OriginalID == 0:
			lapsed = append(lapsed, entry.Ordinal)
		default:
			if originals[decision.OriginalID] == nil {
				originals[decision.OriginalID] = &history.Original{ID: decision.OriginalID, State: decision.State, ExpiresAt: decision.ExpiresAt}
			}
			byOriginal[originals[decision.OriginalID]] = append(byOriginal[originals[decision.OriginalID]], entry.Ordinal)
		}
	}
	if len(byOriginal) > 0 {
		if err := e.record(ctx, auth.System(), copyEntries(byOriginal)...); err != nil {
			return err
		}
	}
	if len(lapsed) > 0 {
		if err := e.record(ctx, auth.System(), lapseOf(evidence.SetOf(lapsed))); err != nil {
			return err
		}
	}
	if len(deleted) == 0 {
		return nil
	}
	return e.remove(ctx, auth.System(), evidence.SetOf(deleted), deletion.Reason)
}

// lapseOf is the entry for findings whose decision has expired.
func lapseOf(ordinals *facet.Set) entry {
	return entry{Decision: apitype.Decision{Kind: evidence.KindExpiry, State: finding.NeedsReview, Reason: "The earlier decision expired."}, ordinals: ordinals}
}
