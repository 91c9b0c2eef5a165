package main

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/apitype"
	"vaglio/internal/store/alertindex"
	"vaglio/internal/store/db"
)

const inboxProjects, scannedAlerts, inboxRepeats = 1000, 4, 51

var inboxRequests = []struct{ name, path string }{
	{"inbox", "/alerts"}, {"severity", "/alerts?severity=low"}, {"state", "/alerts?state=accepted_risk"}, {"owner", "/alerts?owner=nobody"},
	{"overdue", "/alerts?overdue=true"}, {"age", "/alerts?min_age=90"}, {"project", "/alerts?project=inbox-2"}, {"resolved", "/alerts?status=resolved"},
	{"a filter's menu", "/alerts/menu?menu=scanner"}, {"by project", "/alerts?group=project"}, {"by rule", "/alerts?group=rule"},
	{"one rule", "/alerts?rule=copied-7"}, {"search", "/alerts?q=copied-17"}, {"overview", "/"}, {"projects", "/projects"},
}

// copyAlerts adds the copies from $2 to $3 of each real alert, as 20 scans over a year might have left them: a tenth
// resolved, a tenth accepted, a fifth owned, and of 200 rules. A copy shares the finding of its real alert.
const copyAlerts = `
INSERT INTO alerts
SELECT copied.* FROM (SELECT a, project_id AS p, id % 10000000 AS place FROM alerts AS a WHERE project_id = $1 AND rule NOT LIKE 'copied-%') AS real
CROSS JOIN generate_series($2::integer, $3::integer) AS n
CROSS JOIN LATERAL (SELECT now() - ((n + p) % 20 * 18 + 1) * interval '24 hours' - p * interval '1 minute' AS seen, (n / 20 + n + p / 7 + place * 7) % 10 AS lot) AS chosen
CROSS JOIN LATERAL jsonb_populate_record(a, jsonb_build_object(
	'id', (1000000 + p * 20 + n % 20) * 10000000 + n / 20 * 4 + place, 'identity', gen_random_uuid(), 'rule', 'copied-' || (n * 4 + place + p) % 200,
	'first_seen_at', seen, 'due_at', seen + ((a).due_at - (a).first_seen_at),
	'status', CASE lot WHEN 0 THEN 'resolved' ELSE 'open' END, 'ended_at', CASE lot WHEN 0 THEN seen + (now() - seen) / 2 END,
	'state', CASE lot WHEN 1 THEN 'accepted_risk' ELSE 'open' END, 'gate_severity', CASE WHEN lot < 2 THEN -1 ELSE (a).severity END,
	'owner_id', CASE WHEN lot IN (2, 3) THEN (SELECT id FROM users WHERE name = 'member') ELSE 0 END)) AS copied
RETURNING id`

func (b *bench) copyAlerts(projects []db.Project, from, to int) {
	ctx, queries := context.Background(), db.New(b.sql())
	for _, project := range projects {
		ids := must(pgx.CollectRows(must(b.sql().Query(ctx, copyAlerts, project.ID, from, to)), pgx.RowTo[int64]))
		var index alertindex.Update
		for _, alert := range must(queries.AlertsByID(ctx, ids)) {
			index.Add(&alert)
		}
		check(index.Save(ctx, queries, &project))
	}
}

// inbox times the pages that cross projects, at 10,000 open alerts and at a million, for an admin and for a member of three projects.
func (b *bench) inbox() {
	ctx, queries := context.Background(), db.New(b.sql())
	var projects []db.Project
	for i := range inboxProjects {
		name := fmt.Sprint("inbox-", i)
		check(b.CreateProject(name))
		b.publish(name, "branch=main", b.generate("sarif", scannedAlerts, ""), scannedAlerts)
		projects = append(projects, must(queries.ProjectByName(ctx, name)))
	}
	readers := map[string]*browser{"admin": b.pages(), "member": b.member(projects[:3])}
	b.copyAlerts(projects, 0, 1)
	few := b.timeInbox(readers, 10_000)
	b.copyAlerts(projects, 2, 279)
	many := b.timeInbox(readers, 1_000_000)
	for _, reader := range slices.Sorted(maps.Keys(readers)) {
		for _, request := range inboxRequests {
			work := reader + ": " + request.name
			compare(fmt.Sprintf("%s, %.0f KB, first %.0f ms", work, float64(many[work].size)/1000, ms(many[work].times[0])), many[work].times.median(), "at 10,000", few[work].times.median())
		}
	}
}

type pageTimes struct {
	times samples
	size  int64
}

func (b *bench) timeInbox(readers map[string]*browser, open int) map[string]pageTimes {
	b.exec("VACUUM ANALYZE alerts, alert_sets, projects, parts, scans")
	b.exec("CHECKPOINT")
	var all apitype.AlertPage
	report(fmt.Sprint("first list of ", thousands(open), " alerts, which reads the index"), ms(timed(func() { check(b.Call("GET", "/alerts", nil, &all)) })), "ms")
	expect(all.Total >= open, "there are %d open alerts", all.Total)
	var sets float64
	check(b.sql().QueryRow(context.Background(), "SELECT count(*)::float8 FROM alert_sets").Scan(&sets))
	report(fmt.Sprint("the index of ", thousands(all.Total), " open alerts"), sets, "sets")
	measured := map[string]pageTimes{}
	for name, reader := range readers {
		for _, request := range inboxRequests {
			var size int64
			times := sample(inboxRepeats, func(int) { _, size = reader.send(http.MethodGet, request.path, nil, http.StatusOK) })
			measured[name+": "+request.name] = pageTimes{times, size}
		}
	}
	return measured
}

// member signs in a new account that reviews those projects.
func (b *bench) member(projects []db.Project) *browser {
	var invitation struct{ URL string }
	check(b.Call("POST", "/invitations", map[string]string{"role": "reviewer", "project": projects[0].Name}, &invitation))
	signedIn := b.join(invitation.URL, "member")
	for _, project := range projects[1:] {
		check(b.Call("PUT", "/projects/"+project.Name+"/members/member", map[string]string{"role": "reviewer"}, nil))
	}
	return signedIn
}
