package export

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/service/alert"
	"vaglio/internal/service/auth"
)

const alertHeader = "\ufeffid,project,severity,status,state,category,scanners,targets,rule,path,line,message,package,version,fixed_version,advisories,cwe," +
	"first_seen_at,first_commit,ended_at,owner,due_at,overdue,ticket_url,reason,decided_by,decided_at,expires_at\r\n"

// Download is a file that has been permitted and not yet read. After an error, what was written is not whole.
type Download struct {
	Name, ContentType string
	Write             func(context.Context, io.Writer) error
}

// Alerts exports the alerts that match, as csv or jsonl.
func Alerts(ctx context.Context, alerts *alert.Service, actor auth.Actor, filter alert.Filter, formatName string) (Download, error) {
	if formatName != "csv" && formatName != "jsonl" {
		return Download{}, fault.InvalidRequest.New("%.40q is not a format for alerts; use jsonl or csv.", formatName)
	}
	stream, err := alerts.Stream(ctx, actor, filter)
	file, write := Download{Name: "alerts.jsonl", ContentType: apitype.JSONL}, writeAlertLines
	if formatName == "csv" {
		file, write = Download{Name: "alerts.csv", ContentType: "text/csv; charset=utf-8"}, writeAlertRows
	}
	file.Write = func(ctx context.Context, w io.Writer) error {
		buffered := bufio.NewWriterSize(w, bufferSize)
		if err := write(ctx, buffered, stream); err != nil {
			return err
		}
		return buffered.Flush()
	}
	return file, err
}

func writeAlertLines(ctx context.Context, w *bufio.Writer, stream alert.Stream) error {
	encoder := jsontext.NewEncoder(w, JSONOptions)
	return stream(ctx, func(batch []apitype.Alert) error {
		for i := range batch {
			if err := json.MarshalEncode(encoder, &batch[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

func writeAlertRows(ctx context.Context, w *bufio.Writer, stream alert.Stream) error {
	if _, err := w.WriteString(alertHeader); err != nil {
		return err
	}
	return stream(ctx, func(batch []apitype.Alert) error {
		var rows []byte
		for i := range batch {
			rows = appendAlertRow(rows, &batch[i])
		}
		_, err := w.Write(rows)
		return err
	})
}

func appendAlertRow(row []byte, a *apitype.Alert) []byte {
	var reason, by, decided string
	if a.Decision != nil {
		name, at := a.Decision.Decider()
		reason, by, decided = a.Decision.Reason, name, timestamp(at)
	}
	m := a.Metadata
	row = strconv.AppendInt(row, a.ID, 10)
	for _, cell := range [...]string{
		a.Project, string(a.Severity), a.Status, string(a.State), string(a.Category), strings.Join(a.Scanners, " "), strings.Join(a.Targets, " "),
		a.Rule, a.Path, position(a.Line), a.Message, m.Package, m.Version, m.FixedVersion, strings.Join(a.Advisories, " "), strings.Join(weaknesses(&apitype.Finding{Metadata: m}), " "),
		timestamp(a.FirstSeenAt), a.FirstCommit, optionalTimestamp(cmp.Or(a.ResolvedAt, a.ClosedAt)), *cmp.Or(a.Owner, new("")), optionalTimestamp(a.DueAt),
		strconv.FormatBool(a.Overdue), *cmp.Or(a.TicketURL, new("")), reason, by, decided, optionalTimestamp(a.ExpiresAt),
	} {
		row = appendCell(append(row, ','), cell)
	}
	return append(row, "\r\n"...)
}

func optionalTimestamp(t *time.Time) string {
	if t == nil {
		return ""
	}
	return timestamp(*t)
}
