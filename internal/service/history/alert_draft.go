package history

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/identity"
	"vaglio/internal/model/safetext"
	"vaglio/internal/store/alertindex"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
)

// The values of an alert's on_default_branch, which is empty if the default branch never had it.
const (
	PresentOnDefault = "present"
	fixedOnDefault   = "fixed"
	removedOnDefault = "removed"
)

// maxKeptMessage bounds the message that an alert keeps once its findings are gone.
const maxKeptMessage = 500

// draft is an alert while a batch of changes is applied to it.
type draft struct {
	db.Alert
	members      []member
	weightBefore weight
	// regrouped says that a finding came or left.
	regrouped bool
	// why is the cause for which its last finding left, and whyOnDefault that of the last one on the default branch.
	why, whyOnDefault apitype.ClosedBecause
}

func (d *draft) place(part int64, id identity.ID) int {
	return slices.IndexFunc(d.members, func(m member) bool { return m.part == part && m.identity == id })
}

func (d *draft) put(m member, details *finding.Finding) {
	if at := d.place(m.part, m.identity); at >= 0 {
		d.members[at] = m
	} else {
		d.members, d.regrouped = append(d.members, m), true
	}
	if details != nil {
		for _, advisory := range advisoriesOf(details) {
			if !slices.Contains(d.Advisories, advisory) {
				d.Advisories = append(d.Advisories, advisory)
			}
		}
	}
}

func (d *draft) remove(c change) {
	if at := d.place(c.part.ID, c.Identity); at >= 0 {
		if d.why, d.regrouped = c.why, true; d.members[at].onDefault {
			d.whyOnDefault = c.why
		}
		d.members = slices.Delete(d.members, at, at+1)
	}
}

// settle works out the alert's columns from its findings, and returns the kind of event that this was, if any.
func (d *draft) settle(cause occasion) (event string) {
	before := d.Alert
	onDefault := slices.ContainsFunc(d.members, func(m member) bool { return m.onDefault })
	switch {
	case onDefault:
		d.OnDefaultBranch = PresentOnDefault
	case before.OnDefaultBranch == PresentOnDefault && d.whyOnDefault == "":
		d.OnDefaultBranch, event = fixedOnDefault, apitype.EventFixedOnDefaultBranch
	case before.OnDefaultBranch == PresentOnDefault:
		d.OnDefaultBranch = removedOnDefault
	}
	if len(d.members) == 0 {
		event = d.end(cause)
	} else {
		d.Status, d.ClosedBecause, d.EndedAt, d.State = apitype.AlertOpen, "", nil, stateOf(d.members)
		d.Severity = int16(slices.MinFunc(d.members, func(a, b member) int { return a.severity.Rank() - b.severity.Rank() }).severity.Rank())
		d.Doubtful = d.Category == string(finding.Secret) && !slices.ContainsFunc(d.members, func(m member) bool { return m.gateSecret })
		// Only a scan shows that a problem is back. An old release that has it, or a deleted scan that had fixed it, does not.
		cameBack := onDefault && before.OnDefaultBranch == fixedOnDefault || before.Status == apitype.AlertResolved && d.OnDefaultBranch == ""
		if cameBack && cause.scanID != 0 {
			d.Regression, event = true, apitype.EventRegressed
		} else if before.EndedAt != nil {
			event = apitype.EventReopened
		}
	}
	counted := weightOnDefault(d.members)
	d.ExpiresAt, d.GateSeverity, d.AlwaysBlocked = firstExpiry(d.members), alertindex.NotCounted, counted.blocked
	if counted.severity != "" {
		d.GateSeverity = int16(counted.severity.Rank())
	}
	if cause.decided || d.regrouped || d.State != before.State || d.Severity != before.Severity {
		d.Revision++
	}
	d.Members = encodeMembers(d.members)
	return event
}

func (d *draft) end(cause occasion) (event string) {
	if d.EndedAt != nil {
		return ""
	}
	d.EndedAt = &cause.at
	if d.why == "" || d.why == apitype.ClosedAsReleaseRetired && d.OnDefaultBranch == fixedOnDefault {
		d.Status = apitype.AlertResolved
		return apitype.EventResolved
	}
	d.Status, d.ClosedBecause = apitype.AlertClosed, d.why
	return apitype.EventClosed
}

// textRow returns the row that the alert's text must be read from, or 0 if its columns are right as they are.
// An open alert shows its first finding on the default branch, or else its first.
func (d *draft) textRow() int64 {
	if len(d.members) == 0 {
		return *cmp.Or(d.RowID, new(int64(0)))
	}
	lead := d.members[max(slices.IndexFunc(d.members, func(m member) bool { return m.onDefault }), 0)]
	if d.RowID != nil && *d.RowID == lead.row {
		return 0
	}
	return lead.row
}

// describe takes the text from a row. An alert that has ended copies a little of it, since the row goes with its scans.
func (d *draft) describe(row *db.Finding) error {
	f, err := evidence.FindingOf(row)
	if err != nil {
		return err
	}
	d.Category, d.Rule, d.Path, d.Package = row.Category, row.Rule, row.Path, f.Metadata.Package
	d.RowID, d.Line, d.Message, d.Metadata = &row.ID, 0, "", ""
	if len(d.members) > 0 {
		d.put(d.members[0], &f)
		return nil
	}
	f.Metadata.Flow, f.Metadata.Related = nil, nil
	metadata, err := json.Marshal(f.Metadata)
	d.RowID, d.Line, d.Message, d.Metadata = nil, row.Line, safetext.Fit(row.Message, maxKeptMessage), string(metadata)
	return err
}

// write stores the batch's alerts. Replacing whole rows lets new and changed ones share one COPY.
func (u *alertUpdate) write(ctx context.Context) error {
	if err := cmp.Or(u.describeDrafts(ctx), u.loadParts(ctx)); err != nil {
		return err
	}
	var replaced []int64
	var events []db.AlertEventsCopyParams
	rows := make([]db.AlertsCopyParams, len(u.order))
	for i, d := range u.order {
		if d.Status != "" {
			replaced = append(replaced, d.ID)
		}
		revisionBefore, wasOnDefault := d.Revision, d.OnDefaultBranch == PresentOnDefault
		kind := d.settle(u.occasion)
		if u.opened != nil {
			u.opened.note(d, wasOnDefault, kind == apitype.EventRegressed)
		}
		if kind != "" {
			events = append(events, db.AlertEventsCopyParams{AlertID: d.ID, HappenedAt: u.at, ScanID: u.scanID, Kind: kind, Actor: u.by, Detail: string(d.ClosedBecause)})
		}
		if d.Revision != revisionBefore {
			d.ChangedIn = u.nextAlertsRevision()
		}
		d.DueAt = u.dueDate(&d.Alert)
		u.nameParts(d)
		u.index.Add(&d.Alert)
		d.weightBefore.addTo(&u.counts, -1)
		weightOnDefault(d.members).addTo(&u.counts, 1)
		rows[i] = db.AlertsCopyParams(d.Alert)
	}
	if err := u.replaceAlerts(ctx, replaced, rows); err != nil {
		return err
	}
	if err := copyIfAny(ctx, u.Queries.AlertIdentitiesCopy, u.identities); err != nil {
		return err
	}
	return copyIfAny(ctx, u.Queries.AlertEventsCopy, events)
}

// replaceAlerts deletes the alerts with those ids, and stores the rows.
func (t *Tx) replaceAlerts(ctx context.Context, ids []int64, rows []db.AlertsCopyParams) error {
	if len(ids) > 0 {
		if err := t.Queries.AlertsDelete(ctx, ids); err != nil {
			return err
		}
	}
	return copyIfAny(ctx, t.Queries.AlertsCopy, rows)
}

func copyIfAny[Row any](ctx context.Context, copyRows func(context.Context, []Row) (int64, error), rows []Row) (err error) {
	if len(rows) > 0 {
		_, err = copyRows(ctx, rows)
	}
	return err
}

func (u *alertUpdate) describeDrafts(ctx context.Context) error {
	waiting := map[int64][]*draft{}
	for _, d := range u.order {
		if row := d.textRow(); row != 0 {
			waiting[row] = append(waiting[row], d)
		}
	}
	if len(waiting) == 0 {
		return nil
	}
	rows, err := u.Queries.Findings(ctx, slices.Collect(maps.Keys(waiting)))
	for i := range rows {
		for _, d := range waiting[rows[i].ID] {
			if err := d.describe(&rows[i]); err != nil {
				return err
			}
		}
	}
	return err
}

// loadParts reads the parts of findings that this update did not change.
func (u *alertUpdate) loadParts(ctx context.Context) error {
	missing := map[int64]bool{}
	for _, d := range u.order {
		for _, m := range d.members {
			if u.parts[m.part] == nil {
				missing[m.part] = true
			}
		}
	}
	if len(missing) == 0 {
		return nil
	}
	parts, err := u.Queries.PartsByID(ctx, slices.Collect(maps.Keys(missing)))
	for _, part := range pointers(parts) {
		u.parts[part.ID] = part
	}
	return err
}

// nameParts lists the scanners and targets that report the alert. One that has ended keeps the last ones.
func (u *alertUpdate) nameParts(d *draft) {
	if len(d.members) == 0 {
		return
	}
	d.Scanners, d.Targets = nil, nil
	for _, m := range d.members {
		d.Scanners, d.Targets = append(d.Scanners, u.parts[m.part].Scanner), append(d.Targets, u.parts[m.part].Target)
	}
	slices.Sort(d.Scanners)
	slices.Sort(d.Targets)
	d.Scanners, d.Targets = slices.Compact(d.Scanners), slices.Compact(d.Targets)
}
