// Package alertindex keeps the index by which alerts are filtered, sorted and counted across projects.
//
// Alerts that were opened by one scan and agree in every indexed value form a set, which is one row of alert_sets.
// Writers move alerts between sets in the transaction that changes them. Readers keep each project's sets in memory,
// and read the changed ones again when the project's alerts_revision has grown.
package alertindex

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/finding"
	"vaglio/internal/store/db"
)

// NotCounted is the GateSeverity of an alert that does not count for the default branch's gate.
const NotCounted = -1

const nameSeparator = "\x1f"

// Traits are the indexed values of an alert, apart from its times.
type Traits struct {
	OwnerID                 int64
	Severity, GateSeverity  int16
	Doubtful, AlwaysBlocked bool
	Status, Category        string
	State                   finding.State
	scanners, targets       string
}

// Times are an alert's, in Unix microseconds. One that it does not have is Never.
type Times struct{ FirstSeen, Due, Ended, Expires int64 }

// Never is later than any time.
const Never = 1<<63 - 1

type setKey struct {
	scanID int64
	Times
	Traits
}

func microseconds(t *time.Time) int64 {
	if t == nil {
		return Never
	}
	return t.UnixMicro()
}

func timeOf(microseconds int64) *time.Time {
	if microseconds == Never {
		return nil
	}
	return new(time.UnixMicro(microseconds))
}

// digest is stored, so its input must not change without a migration.
func (k setKey) digest() [16]byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %d %d %d %d %d %d %d %t %t %q %q %q %q %q", k.scanID, k.FirstSeen, k.Due, k.Ended, k.Expires,
		k.OwnerID, k.Severity, k.GateSeverity, k.Doubtful, k.AlwaysBlocked, k.Status, k.State, k.Category, k.scanners, k.targets))
	return [16]byte(sum[:16])
}

type difference struct{ added, removed roaring.Bitmap }

// Update collects the changes of one project's alerts. The zero Update is empty.
type Update struct{ sets map[setKey]*difference }

func (u *Update) differenceFor(alert *db.Alert) (*difference, uint32) {
	scanID, ordinal := finding.Split(alert.ID)
	key := setKey{
		scanID, Times{alert.FirstSeenAt.UnixMicro(), microseconds(alert.DueAt), microseconds(alert.EndedAt), microseconds(alert.ExpiresAt)},
		Traits{
			OwnerID: alert.OwnerID, Severity: alert.Severity, GateSeverity: alert.GateSeverity, Doubtful: alert.Doubtful, Status: alert.Status, State: alert.State,
			AlwaysBlocked: alert.AlwaysBlocked, Category: alert.Category, scanners: strings.Join(alert.Scanners, nameSeparator), targets: strings.Join(alert.Targets, nameSeparator),
		},
	}
	changes := u.sets[key]
	if changes == nil {
		if u.sets == nil {
			u.sets = map[setKey]*difference{}
		}
		changes = &difference{}
		u.sets[key] = changes
	}
	return changes, ordinal
}

// Remove takes an alert out of the index. Call it with the alert as it was stored, before changing it.
func (u *Update) Remove(alert *db.Alert) {
	if changes, ordinal := u.differenceFor(alert); !changes.added.CheckedRemove(ordinal) {
		changes.removed.Add(ordinal)
	}
}

// Add puts a new or changed alert into the index.
func (u *Update) Add(alert *db.Alert) {
	if changes, ordinal := u.differenceFor(alert); !changes.removed.CheckedRemove(ordinal) {
		changes.added.Add(ordinal)
	}
}

// Save stores the changes, and gives the project its next alerts_revision. The transaction must hold the project's lock.
func (u *Update) Save(ctx context.Context, tx *db.Queries, project *db.Project) (err error) {
	changed := map[[16]byte]setKey{}
	for key, changes := range u.sets {
		if !changes.added.IsEmpty() || !changes.removed.IsEmpty() {
			changed[key.digest()] = key
		}
	}
	if len(changed) > 0 {
		if err := u.replaceSets(ctx, tx, project.ID, changed); err != nil {
			return err
		}
	}
	u.sets = nil
	if project.AlertsRevision, err = tx.ProjectAlertsChanged(ctx, project.ID); err != nil || len(changed) == 0 {
		return err
	}
	return tx.AlertSetChangesAdd(ctx, db.AlertSetChangesAddParams{
		ProjectID: project.ID, Revision: project.AlertsRevision, Digests: slices.Collect(maps.Keys(changed)), Forgotten: project.AlertsRevision - keptChanges,
	})
}

func (u *Update) replaceSets(ctx context.Context, tx *db.Queries, projectID int64, changed map[[16]byte]setKey) error {
	stored, err := tx.AlertSetsTake(ctx, projectID, slices.Collect(maps.Keys(changed)))
	if err != nil {
		return err
	}
	for _, row := range stored {
		before := roaring.New()
		if err := before.UnmarshalBinary(row.Ordinals); err != nil {
			return err
		}
		changes := u.sets[changed[row.Digest]]
		changes.added.Or(roaring.AndNot(before, &changes.removed))
	}
	var rows []db.AlertSetsCopyParams
	for digest, key := range changed {
		after := &u.sets[key].added
		if after.IsEmpty() {
			continue
		}
		after.RunOptimize()
		ordinals, err := after.ToBytes()
		if err != nil {
			return err
		}
		rows = append(rows, db.AlertSetsCopyParams{
			ProjectID: projectID, Digest: digest, ScanID: key.scanID, Ordinals: ordinals,
			FirstSeenAt: time.UnixMicro(key.FirstSeen), DueAt: timeOf(key.Due), EndedAt: timeOf(key.Ended), ExpiresAt: timeOf(key.Expires),
			OwnerID: key.OwnerID, Severity: key.Severity, GateSeverity: key.GateSeverity, Doubtful: key.Doubtful, AlwaysBlocked: key.AlwaysBlocked,
			Status: key.Status, State: string(key.State), Category: key.Category, Scanners: key.scanners, Targets: key.targets,
		})
	}
	_, err = tx.AlertSetsCopy(ctx, rows)
	return err
}
