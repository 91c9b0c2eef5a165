package review

import (
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/evidence"
)

const recentDecisions = 10

// Made is what one person decided or reapplied in one step, which one undo takes back.
type Made struct {
	Revision int64
	// State is empty if the findings got different ones.
	State          finding.State
	Reapplied      bool
	At             time.Time
	Count          int
	FirstFindingID int64
	Undone         bool
}

// Recent returns the actor's last decisions in a scan, the latest first.
func (s *Service) Recent(ctx context.Context, actor auth.Actor, scanID int64) (recent []Made, err error) {
	if _, err := s.read(ctx, actor, scanID, access.ErrNoScan); err != nil {
		return nil, err
	}
	rows, err := s.queries.DecisionsRecent(ctx, scanID, actor.Name, recentDecisions)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	decided, undone := map[int64]*facet.Set{}, map[int64]*facet.Set{}
	for _, row := range rows {
		if decided[row.ScanRevision] == nil {
			decided[row.ScanRevision], undone[row.ScanRevision] = roaring.New(), roaring.New()
			recent = append(recent, Made{Revision: row.ScanRevision, State: row.State, Reapplied: row.Kind == evidence.KindReapplied, At: row.DecidedAt})
		}
		if made := &recent[len(recent)-1]; made.State != row.State {
			made.State = ""
		}
		if err := addStored(decided[row.ScanRevision], row.Ordinals); err != nil {
			return nil, err
		}
	}
	undos, err := s.queries.DecisionsUndoing(ctx, scanID, recent[len(recent)-1].Revision)
	if err != nil {
		return nil, err
	}
	for _, undo := range undos {
		if set := undone[*undo.UndoneRevision]; set != nil {
			if err := addStored(set, undo.Ordinals); err != nil {
				return nil, err
			}
		}
	}
	for i := range recent {
		made, ordinals := &recent[i], decided[recent[i].Revision]
		made.Count, made.FirstFindingID = int(ordinals.GetCardinality()), finding.ID(scanID, ordinals.Minimum())
		made.Undone = undone[made.Revision].Intersects(ordinals)
	}
	return recent, nil
}
