package db

import (
	"cmp"
	"context"
	"iter"

	"vaglio/internal/model/pipe"
)

// Alerts are encoded by hand for the same reason as findings: a first scan opens one for each, and pgx's encoders
// would take a fifth of the worker's time. A new column goes in the statement, the count of columns and appendRow.

const (
	copyAlerts = `COPY alerts (id, project_id, changed_in, owner_id, row_id, identity, members, revision, line, severity, gate_severity,
    first_seen_at, ended_at, due_at, expires_at, regression, own_due_date, doubtful, always_blocked, scanners, targets, advisories,
    status, closed_because, on_default_branch, state, category, rule, path, package, message, metadata, ticket_url) FROM STDIN (FORMAT binary)`
	alertColumns = 33

	alertPieceBytes = 64 << 10
)

func (a *Alert) appendRow(b []byte) []byte {
	b = appendBigints(order.AppendUint16(b, alertColumns), a.ID, a.ProjectID, a.ChangedIn, a.OwnerID)
	if a.RowID == nil {
		b = append(b, nullValue...)
	} else {
		b = appendBigints(b, *a.RowID)
	}
	b = appendBytes(appendBytes(b, a.Identity[:]), a.Members)
	b = appendSmallints(appendIntegers(b, a.Revision, a.Line), a.Severity, a.GateSeverity)
	b = appendTimes(b, &a.FirstSeenAt, a.EndedAt, a.DueAt, a.ExpiresAt)
	b = appendBooleans(b, a.Regression, a.OwnDueDate, a.Doubtful, a.AlwaysBlocked)
	b = appendTextArrays(b, a.Scanners, a.Targets, a.Advisories)
	return appendTexts(b, a.Status, string(a.ClosedBecause), a.OnDefaultBranch, string(a.State), a.Category, a.Rule, a.Path, a.Package,
		a.Message, a.Metadata, a.TicketURL)
}

// AlertsCopy inserts the alerts while the sequence is still making them, so the sequence must not use the transaction.
func (q *Queries) AlertsCopy(ctx context.Context, alerts iter.Seq[*Alert]) error {
	rows := pipe.Produce(ctx, func(_ context.Context, send func([]byte) error) error {
		var piece []byte
		for alert := range alerts {
			if piece = alert.appendRow(piece); len(piece) >= alertPieceBytes {
				if err := send(piece); err != nil {
					return err
				}
				piece = make([]byte, 0, cap(piece))
			}
		}
		return send(piece)
	})
	err := q.Copy(ctx, copyAlerts, rows)
	return cmp.Or(rows.Close(), err)
}
