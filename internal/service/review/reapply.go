package review

import (
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/scanstatus"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/history"
	"vaglio/internal/service/verdict"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
)

// candidate is a finding that a person decided in another scan.
type candidate struct {
	ordinal  uint32
	earlier  *history.Original
	obstacle Obstacle
}

// Reapply carries earlier decisions over, provided that the scan is still at that collection revision
// and, unless the digest is empty, that they are those of the preview that had it.
func (s *Service) Reapply(ctx context.Context, actor auth.Actor, scanID, revision int64, digest string) (applied Applied, err error) {
	applied.Revision, err = s.change(ctx, actor, auth.Reviewer, scanID, access.ErrNoScan, func(e *edit) (err error) {
		if e.Revision != revision {
			return fault.FindingsChanged(e.Revision)
		}
		applied.Applied, err = e.reapply(ctx, actor, digest)
		return err
	})
	return applied, err
}

// Conclude does what follows publication, for a scan whose final status the caller has filled in: it reapplies earlier
// decisions if that was asked for, applies the standing rules, and takes the scan into its standing. It returns the scan with its summary up to date.
// submitter is nil unless the submission asked for reapplying.
func (n *Session) Conclude(ctx context.Context, scan db.Scan, submitter *auth.Actor) (db.Scan, error) {
	if scan.Rechecks != 0 {
		if enters, err := n.concludeRecheck(ctx, &scan); err != nil || !enters {
			return scan, err
		}
	}
	if err := n.BringAlong(ctx, scan); err != nil {
		return scan, err
	}
	if scan.PublishedAt != nil && scan.Status != scanstatus.Cancelled {
		decided, err := n.decideAsAsked(ctx, scan, submitter)
		if err != nil {
			return scan, err
		}
		scan.FindingsRevision, scan.Summary, scan.NextExpiry, scan.Blocklist = decided.FindingsRevision, decided.Summary, decided.NextExpiry, decided.Blocklist
	}
	return scan, n.Enter(ctx, scan)
}

// decideAsAsked lets people's decisions go first, and the standing rules take what is left.
func (n *Session) decideAsAsked(ctx context.Context, scan db.Scan, submitter *auth.Actor) (db.Scan, error) {
	rules, err := n.Queries.StandingRules(ctx, n.Project.ID)
	if asker := n.whoAskedToReapply(submitter); err == nil && asker != nil {
		scan, err = n.edit(ctx, scan.ID, func(e *edit) error {
			_, err := e.reapply(ctx, *asker, "")
			return err
		})
	}
	// Any edit also counts what the policy always blocks, which publication does not know.
	if err != nil || len(rules) == 0 && scan.Blocklist == verdict.CountingKey(n.Project) {
		return scan, err
	}
	return n.ApplyRules(ctx, scan.ID, rules)
}

// whoAskedToReapply goes by the settings as they are now, not as they were when the scan was accepted.
func (n *Session) whoAskedToReapply(submitter *auth.Actor) *auth.Actor {
	switch {
	case submitter != nil && n.Project.AllowReapply:
		return submitter
	case n.Project.AutoReapplyBy != "":
		return &auth.Actor{Name: n.Project.AutoReapplyBy, Client: auth.System().Client}
	}
	return nil
}

func (e *edit) reapply(ctx context.Context, actor auth.Actor, digest string) (applied int, err error) {
	candidates, err := e.candidates(ctx, e.session.Reader, e.now)
	if err != nil {
		return 0, err
	}
	if digest != "" && digest != digestOf(candidates) {
		return 0, fault.CollectionChanged.New("The earlier decisions have changed since the preview.").At(e.Revision)
	}
	byOriginal := map[*history.Original][]uint32{}
	for _, c := range candidates {
		if c.obstacle == "" {
			byOriginal[c.earlier] = append(byOriginal[c.earlier], c.ordinal)
			applied++
		}
	}
	if applied == 0 {
		return 0, nil
	}
	return applied, e.record(ctx, actor, copyEntries(byOriginal)...)
}

// copyEntries makes one entry for each state and expiry, however many originals share those.
func copyEntries(byOriginal map[*history.Original][]uint32) (entries []entry) {
	type outcome struct {
		state  finding.State
		expiry int64
	}
	places := map[outcome]int{}
	for original, ordinals := range byOriginal {
		key := outcome{state: original.State}
		if original.ExpiresAt != nil {
			key.expiry = original.ExpiresAt.UnixMicro()
		}
		if _, known := places[key]; !known {
			carried := apitype.Decision{Kind: evidence.KindReapplied, State: original.State, ExpiresAt: original.ExpiresAt}
			places[key], entries = len(entries), append(entries, entry{Decision: carried, ordinals: roaring.New(), copies: map[int64]*facet.Set{}})
		}
		item := entries[places[key]]
		item.copies[original.ID] = evidence.SetOf(ordinals)
		item.ordinals.Or(item.copies[original.ID])
	}
	return entries
}

// candidates pairs findings with the decision that a person made last on them, on the same or the default branch.
func (r snapshot) candidates(ctx context.Context, reader *history.Reader, now time.Time) (candidates []candidate, err error) {
	originals, err := reader.Originals(ctx, r.branch)
	if err != nil || len(originals) == 0 {
		return nil, err
	}
	entries, err := reader.Entries(ctx, r.ID)
	candidates = make([]candidate, 0, min(len(entries), len(originals)))
	for _, entry := range entries {
		// A decision of this scan's own is no earlier one, and "open" is the absence of one.
		if earlier := originals[entry.Identity]; earlier != nil && earlier.ScanID != r.ID && earlier.State != finding.Open && !entry.Masked && r.Present.Contains(entry.Ordinal) {
			candidates = append(candidates, candidate{entry.Ordinal, earlier, r.obstacle(entry.Ordinal, earlier, now)})
		}
	}
	return candidates, err
}

func (r snapshot) obstacle(ordinal uint32, earlier *history.Original, now time.Time) Obstacle {
	switch {
	case r.Decided.Contains(ordinal) && !r.Withdrawn.Contains(ordinal):
		return AlreadyDecided
	case earlier.State == finding.Fixed:
		return WasFixed
	case earlier.ExpiresAt != nil && !earlier.ExpiresAt.After(now):
		return HasExpired
	}
	return ""
}
