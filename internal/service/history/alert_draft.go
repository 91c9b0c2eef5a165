package history

import (
	"cmp"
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
