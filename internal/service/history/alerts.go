package history

import (
	"context"
	"slices"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/model/identity"
	"vaglio/internal/store/alertindex"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
)

// alertBatch bounds the alerts that are in memory at once.
const alertBatch = 10_000

// occasion is what caused some changes: a scan, or a person's action.
type occasion struct {
	scanID int64
	at     time.Time
	by     string
	// decided says that someone decided the findings, which is a new revision of their alerts even if the state stays.
	decided     bool
	keyReplaced bool
	// opened is nil unless the alerts that this opens are to be announced.
	opened *openedAlerts
}

// alertUpdate writes what some changes do to the project's alerts.
type alertUpdate struct {
	*Tx
	occasion
	changes []change
	// lookUp is false while no change can concern an existing alert, which spares a first scan the search.
	lookUp bool
	shared *sharing
	counts gate.Counts
	index  alertindex.Update

	// The rest belongs to one batch.
	drafts     map[int64]*draft
	order      []*draft
	identities []db.AlertIdentitiesCopyParams
}

// Changed brings the alerts up to date after some of a scan's findings were decided or deleted.
func (t *Tx) Changed(ctx context.Context, scan *evidence.Scan, entries []identity.Entry, by string) error {
	parts, err := t.Queries.PartsAttemptedBy(ctx, scan.ID)
	if err != nil {
		return err
	}
	from, err := t.newSource(ctx, scan)
	if err != nil {
		return err
	}
	var changes []change
	for _, part := range pointers(parts) {
		place, own := slices.Index(part.ScanIds, scan.ID), scan.Any(facet.Scanner, part.Scanner)
		if place < 0 || !slices.ContainsFunc(entries, func(entry identity.Entry) bool { return own.Contains(entry.Ordinal) }) {
			continue
		}
		if watched, err := t.isWatched(ctx, part.Ref); err != nil {
			return err
		} else if !watched {
			continue
		}
		later, err := t.identitiesIn(ctx, part.ScanIds[:place])
		if err != nil {
			return err
		}
		changes = slices.Grow(changes, len(entries))
		for i, entry := range entries {
			if _, replaced := later[entry.Identity]; !replaced && own.Contains(entry.Ordinal) {
				changes = append(changes, change{part, standingFinding{&entries[i], from}, !scan.Present.Contains(entry.Ordinal), apitype.ClosedAsFindingDeleted})
			}
		}
	}
	return t.updateAlerts(ctx, changes, occasion{at: time.Now(), by: by, decided: true})
}

func (r *Reader) identitiesIn(ctx context.Context, scanIDs []int64) (map[identity.ID]struct{}, error) {
	identities := map[identity.ID]struct{}{}
	for _, scanID := range scanIDs {
		entries, err := r.Entries(ctx, scanID)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			identities[entry.Identity] = struct{}{}
		}
	}
	return identities, nil
}

// ForgetText removes what a deleted finding said from its alert, if that has ended and so keeps a text of its own.
func (t *Tx) ForgetText(ctx context.Context, id identity.ID) error {
	alertIDs, err := t.AlertIDs(ctx, []identity.ID{id})
	if err != nil || len(alertIDs) == 0 {
		return err
	}
	return t.Queries.AlertForgetText(ctx, alertIDs[id])
}

// AlertIDs returns the alerts that those identities lead to.
func (r *Reader) AlertIDs(ctx context.Context, identities []identity.ID) (map[identity.ID]int64, error) {
	rows, err := r.Queries.AlertIDsOfIdentities(ctx, uuids(identities), r.Project.ID)
	ids := make(map[identity.ID]int64, len(rows))
	for _, row := range rows {
		ids[row.WantedIdentity] = row.ID
	}
	return ids, err
}

func uuids(ids []identity.ID) [][16]byte {
	converted := make([][16]byte, len(ids))
	for i, id := range ids {
		converted[i] = id
	}
	return converted
}

func (t *Tx) updateAlerts(ctx context.Context, changes []change, cause occasion) (err error) {
	if len(changes) == 0 {
		return nil
	}
	u := &alertUpdate{Tx: t, occasion: cause, counts: gate.Counts{Severities: map[finding.Severity]int{}}}
	// Within one standing and one scan, no identity comes twice.
	u.lookUp = cause.scanID == 0 || slices.ContainsFunc(changes, func(c change) bool { return c.part.Ref != changes[0].part.Ref })
	if !u.lookUp {
		if u.lookUp, err = t.Queries.ProjectHasAlerts(ctx, t.Project.ID); err != nil {
			return err
		}
	}
	// Arrivals go first, so that an alert whose finding is replaced by another never ends in between.
	var departures []change
	u.changes = slices.DeleteFunc(changes, func(c change) bool {
		if c.gone {
			departures = append(departures, c)
		}
		return c.gone
	})
	u.changes = append(u.changes, departures...)
	for batch := range slices.Chunk(u.changes, alertBatch) {
		if err := u.apply(ctx, batch); err != nil {
			return err
		}
	}
	if err := u.index.Save(ctx, t.Queries, &t.Project); err != nil {
		return err
	}
	return u.saveCounts(ctx)
}

func (u *alertUpdate) apply(ctx context.Context, changes []change) error {
	u.drafts, u.order, u.identities = make(map[int64]*draft, len(changes)), make([]*draft, 0, len(changes)), nil
	alertIDs, details, err := u.assign(ctx, changes)
	if err != nil {
		return err
	}
	if err := u.loadDrafts(ctx, alertIDs); err != nil {
		return err
	}
	for i, c := range changes {
		u.parts[c.part.ID] = c.part
		if d := u.drafts[alertIDs[i]]; c.gone && d != nil {
			d.remove(c)
		} else if !c.gone {
			d.put(u.memberOf(c), details[c.standingFinding])
		}
	}
	return u.write(ctx)
}

// assign returns the alert of each change, and opens one for a finding that has none. It also returns the findings that it had to read.
func (u *alertUpdate) assign(ctx context.Context, changes []change) (alertIDs []int64, details map[standingFinding]*finding.Finding, err error) {
	known := map[identity.ID]int64{}
	if u.lookUp {
		identities := make([]identity.ID, len(changes))
		for i, c := range changes {
			identities[i] = c.Identity
		}
		if known, err = u.AlertIDs(ctx, identities); err != nil {
			return nil, nil, err
		}
	}
	var unknown []standingFinding
	for _, c := range changes {
		if _, found := known[c.Identity]; !found && !c.gone {
			unknown = append(unknown, c.standingFinding)
		}
	}
	if details, err = u.readShareable(ctx, unknown); err == nil && len(details) > 0 && u.shared == nil {
		u.shared, err = u.loadSharing(ctx, u.changes, u.keyReplaced)
	}
	if err != nil {
		return nil, nil, err
	}
	alertIDs = make([]int64, len(changes))
	for i, c := range changes {
		id, found := known[c.Identity]
		if f := details[c.standingFinding]; f != nil && !found {
			if id, found = u.shared.find(f); found {
				u.identities = append(u.identities, db.AlertIdentitiesCopyParams{ProjectID: u.Project.ID, Identity: c.Identity, AlertID: id})
			}
		}
		if !found && !c.gone {
			id = u.open(c, details[c.standingFinding])
		}
		if f := details[c.standingFinding]; f != nil {
			u.shared.add(f, id)
		}
		if alertIDs[i] = id; u.lookUp && id != 0 {
			known[c.Identity] = id
		}
	}
	return alertIDs, details, nil
}

// open starts an alert. What it needs of the finding is in the scan's facets, so a first scan reads no rows back.
func (u *alertUpdate) open(c change, details *finding.Finding) int64 {
	d := &draft{Alert: db.Alert{
		ID: finding.ID(c.from.ID, c.Ordinal), ProjectID: u.Project.ID, Identity: c.Identity, FirstSeenAt: u.at, RowID: new(c.from.Layout.Row(c.Ordinal)),
		Category: c.from.category(c.Ordinal), Rule: c.from.rule(c.Ordinal), Path: c.from.PathOf(c.Ordinal), Package: facet.PackageName(c.from.pkg(c.Ordinal)),
	}}
	if details != nil {
		d.Package = details.Metadata.Package
	}
	u.drafts[d.ID], u.order = d, append(u.order, d)
	return d.ID
}

func (u *alertUpdate) loadDrafts(ctx context.Context, alertIDs []int64) error {
	missing := slices.DeleteFunc(slices.Clone(alertIDs), func(id int64) bool { return id == 0 || u.drafts[id] != nil })
	if len(missing) == 0 {
		return nil
	}
	stored, err := u.Queries.AlertsByID(ctx, missing)
	for _, alert := range stored {
		members, err := decodeMembers(alert.Members)
		if err != nil {
			return err
		}
		u.index.Remove(&alert)
		d := &draft{Alert: alert, members: members, weightBefore: weightOnDefault(members)}
		u.drafts[d.ID], u.order = d, append(u.order, d)
	}
	return err
}

func (u *alertUpdate) saveCounts(ctx context.Context) error {
	if u.counts.Secrets == 0 && u.counts.Exploited == 0 && u.counts.Blocked == 0 && !slices.ContainsFunc(finding.Severities, func(s finding.Severity) bool { return u.counts.Severities[s] != 0 }) {
		return nil
	}
	stored, err := u.Queries.GateCounts(ctx, []int64{u.Project.ID})
	if err != nil {
		return err
	}
	for _, row := range stored {
		u.counts.Secrets += row.Counts.Secrets
		u.counts.Exploited += row.Counts.Exploited
		u.counts.Blocked += row.Counts.Blocked
		for severity, count := range row.Counts.Severities {
			u.counts.Severities[severity] += count
		}
	}
	return u.Queries.GateCountsSave(ctx, u.Project.ID, u.counts)
}
