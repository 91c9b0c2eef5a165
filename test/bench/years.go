package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/admin"
	"vaglio/internal/testkit/synthetic"
	"vaglio/test/harness"
)

const (
	// Each report has the lasting findings, and a window that moves on by one with every pull request.
	lastingFindings, passingFindings = 150, 50
	youngPushes, pushesADay          = 200, 20
	yearsRepeats                     = 31
)

// team is one project's history on a server of its own.
type team struct {
	*bench
	project        string
	report         sarifEntries
	window, pushes int
	latest         apitype.Scan
}

func (t *team) push(branch string) apitype.Scan {
	t.pushes++
	results := slices.Concat(t.report.results[:lastingFindings], t.report.results[lastingFindings+t.window:][:passingFindings])
	t.latest, _ = t.publish(t.project, fmt.Sprintf("branch=%s&commit=%040x", branch, t.pushes), t.report.with(results), len(results))
	return t.latest
}

// pullRequest is five pushes: three to a new branch, which fixes one finding and adds one, and two to the default branch.
// On every fourth branch, someone decides the new finding.
func (t *team) pullRequest() {
	t.window++
	branch := fmt.Sprint("topic-", t.window)
	if opened := t.push(branch); t.window%4 == 0 {
		must(t.Decide(must(t.Findings(opened.ID, "new=true")).Items[0], "false_positive", "Test data."))
	}
	for _, to := range []string{branch, branch, "main", "main"} {
		t.push(to)
	}
}

func newTeam(b *bench, pushes int, receiver string) *team {
	t := &team{bench: b, project: b.newProject()}
	t.report = splitSARIF(b.generate("sarif", lastingFindings+passingFindings+pushes/5+2*yearsRepeats, synthetic.Plain))
	b.change(t.project, map[string]any{"auto_reapply": true})
	lows := t.push("main")
	b.apply(lows.ID, "decisions/matching?severity=low", map[string]any{"state": "ignore", "reason": "Generated code.", "expected_revision": 1}, lows.Summary.Total/4)
	for t.pushes < pushes {
		t.pullRequest()
	}
	// The pushes get the dates that they would have had, and a restart has the hourly chores see them so.
	must(b.sql().Exec(context.Background(), `UPDATE scans SET accepted_at = accepted_at - age, finished_at = finished_at - age
		FROM (SELECT id, ($1 - id) * interval '1 day' / $2 AS age FROM scans) AS aged WHERE aged.id = scans.id`, t.latest.ID, pushesADay))
	b.restart()
	expect(harness.Eventually(func() bool {
		return b.count("SELECT count(*) FROM scans WHERE NOT superseded AND NOT dormant AND finished_at < now() - interval '15 days'") == 0
	}), "old branches did not become dormant")
	// Autovacuum would have done so over the years.
	b.exec("VACUUM ANALYZE")
	check(b.Call("PUT", "/projects/"+t.project+"/webhooks/chat", map[string]any{"url": receiver}, nil))
	b.pages()
	return t
}

// undecided returns another of the latest scan's findings at each call.
func (t *team) undecided() apitype.Finding {
	return must(t.Findings(t.latest.ID, "state=open&limit=1")).Items[0]
}

var teamSteps = []struct {
	name string
	do   func(t *team, n int) time.Duration
}{
	{"a push", func(t *team, _ int) time.Duration {
		t.window++
		return timed(func() { t.push("main") })
	}},
	{"an undo after a push", func(t *team, _ int) time.Duration {
		decided := t.latest
		must(t.Decide(t.undecided(), "false_positive", "A mistake."))
		t.push("main")
		return timed(func() {
			t.apply(decided.ID, "undo", map[string]any{"revision": must(t.Wait(decided.ID)).FindingsRevision}, 1)
		})
	}},
	{"saving a policy that turns every verdict", func(t *team, n int) time.Duration {
		most := map[finding.Severity]int{finding.Critical: (1 - n%2) * 1000}
		return timed(func() { t.change(t.project, map[string]any{"policy": map[string]any{"most": most}}) })
	}},
	{"an expiry, up to the branch's verdict", func(t *team, _ int) time.Duration {
		f, end := t.undecided(), time.Now().Add(150*time.Millisecond)
		body := map[string]any{"state": "accepted_risk", "reason": "For a moment.", "expected_revision": f.Revision, "expires_at": end}
		check(t.Call("POST", fmt.Sprintf("/findings/%d/decision", f.ID), body, nil))
		time.Sleep(time.Until(end))
		return timed(func() { t.get("/projects/" + t.project + "/gate") })
	}},
	{"the project's scans", func(t *team, _ int) time.Duration { return t.pageAfterChange("/projects/" + t.project) }},
	{"the project's overview", func(t *team, _ int) time.Duration { return t.pageAfterChange("/projects/" + t.project + "/overview") }},
	{"the project's inbox", func(t *team, _ int) time.Duration { return t.pageAfterChange("/alerts?project=" + t.project) }},
	{"an alert's page", (*team).alertPage},
}

// alertPage times an alert that no other step decides, so that its history is as long in both projects.
func (t *team) alertPage(int) time.Duration {
	var halfway struct {
		apitype.Finding
		AlertID int64 `json:"alert_id"`
	}
	check(t.Call("GET", fmt.Sprint("/findings/", finding.ID(t.latest.ID, (lastingFindings+passingFindings)/2)), nil, &halfway))
	must(t.Decide(halfway.Finding, "needs_review", ""))
	return timed(func() { t.pages().send(http.MethodGet, fmt.Sprint("/alerts/", halfway.AlertID), nil, http.StatusOK) })
}

// pageAfterChange times a page that no cache can answer whole, since an alert has just changed.
func (t *team) pageAfterChange(path string) time.Duration {
	must(t.Decide(must(t.Findings(t.latest.ID, "limit=1")).Items[0], "needs_review", ""))
	return timed(func() { t.pages().send(http.MethodGet, path, nil, http.StatusOK) })
}

// years compares everyday work in a project with a long history and in a young one.
func (b *bench) years() {
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer receiver.Close()
	old := newTeam(b, b.pushes, receiver.URL)
	b.alone(func(other *bench) {
		young := newTeam(other, youngPushes, receiver.URL)
		for _, step := range teamSteps {
			var olds, youngs samples
			for n := range yearsRepeats {
				for team, times := range map[*team]*samples{old: &olds, young: &youngs} {
					*times = append(*times, step.do(team, n))
					team.awaitIdle()
				}
			}
			compare(fmt.Sprintf("%s after %s pushes", step.name, thousands(b.pushes)), olds.median(), fmt.Sprint("after ", youngPushes), youngs.median())
		}
	})
	report("storage for each of those pushes", b.compactBytes()/float64(old.pushes)/1000, "KB")
	report("the page on storage and retention", ms(sample(3, func(int) { b.pages().send(http.MethodGet, "/admin/status/storage", nil, http.StatusOK) }).median()), "ms")
	b.retain()
}

func (b *bench) awaitIdle() {
	for b.count("SELECT count(*) FROM jobs WHERE finished_at IS NULL") > 0 {
		time.Sleep(time.Millisecond)
	}
}

// retain has a second worker prune the history to 90 days.
func (b *bench) retain() {
	var forecast admin.Storage
	check(b.Call("GET", "/storage?retention_days=90", nil, &forecast))
	if forecast.All.FreedScans == 0 {
		return // The history is shorter than that.
	}
	before := b.compactBytes()
	worker := must(harness.Start(must(harness.Command("worker", "--data-dir", b.DataDir, "--database-url", b.sql().Config().ConnString(), "--retention", "2160h"))))
	took := timed(func() {
		for b.count("SELECT (SELECT count(*) FROM scans) + (SELECT count(*) FROM released_rows)") > int64(forecast.All.Scans-forecast.All.FreedScans) {
			time.Sleep(100 * time.Millisecond)
		}
	})
	check(worker.Stop())
	report(fmt.Sprintf("retention of 90 days, which deletes %s of %s scans", thousands(forecast.All.FreedScans), thousands(forecast.All.Scans)), ms(took), "ms")
	freed, foretold := (before-b.compactBytes())/1e6, float64(forecast.All.FreedBytes)/1e6
	printRow("what it frees", amount(freed, "MB"), amount(foretold, "MB")+" forecast", fmt.Sprintf("%.2f", freed/foretold))
}
