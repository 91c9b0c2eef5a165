package web

import (
	"bytes"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/advisory"
	"vaglio/internal/service/app"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/store/db"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/osvtest"
	"vaglio/views"
)

// filledForm is a form as a browser sends it.
type filledForm struct{ path, body, contentType string }

// fields makes an ordinary form. Each %v in the body takes an argument.
func fields(path, body string, args ...any) filledForm {
	for i, arg := range args {
		args[i] = url.QueryEscape(fmt.Sprint(arg))
	}
	return filledForm{path, views.FormKeyField + "=page&" + fmt.Sprintf(body, args...), formType}
}

// upload makes a multipart form with a job's key, if there is one, and then one file.
func upload(path, key, field string, content []byte) filledForm {
	var body bytes.Buffer
	writer := multipart.NewWriter(&body)
	if key != "" {
		_ = writer.WriteField("key", key)
	}
	_, _ = must(writer.CreateFormFile(field, "file")).Write(content)
	_ = writer.Close()
	return filledForm{path, body.String(), writer.FormDataContentType()}
}

// formWorld has what is needed for every form to succeed. Its worker is stopped, so only forms change anything.
type formWorld struct {
	*site
	mock string
	// first and second are scans of main with the same three findings.
	first, second apitype.Scan
}

func newFormWorld(t *testing.T) *formWorld {
	mock := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(mock.Close)
	w := &formWorld{mock: mock.URL + "/v1", site: newSiteWith(t, Config{}, apptest.Options{Kinds: func(services *app.App) []job.Kind {
		builder := advisory.Builder{Queries: db.New(services.Pool), Source: advisory.Source{MaxBytes: 1 << 20}, JobLimits: services.JobLimits, Scratch: t.TempDir()}
		return []job.Kind{builder.Kind()}
	}})}
	w.Project("shop")
	w.account("admin", "", auth.Admin)
	w.account("member", "shop", auth.Viewer)
	findings := []apptest.Finding{{Rule: "a"}, {Rule: "b"}, {Rule: "c"}}
	w.first, w.second = w.Scan("shop", "main", findings...), w.Scan("shop", "main", findings...)
	w.Wait(w.Submit("shop", apitype.Submission{Release: "v1"}, apptest.SARIF()).ID)
	for _, id := range []string{"GO-1", "GO-2"} {
		export := advisory.Export{Content: bytes.NewReader(advisoryZip(t, id))}
		w.WaitJob(must(w.Advisories.Import(t.Context(), auth.Operator(), advisory.Options{}, export)).ID)
	}
	apptest.Eventually(t, "every job has ended", func() bool { return w.Count("SELECT count(*) FROM jobs WHERE finished_at IS NULL") == 0 })
	w.StopWorker()
	return w
}

func advisoryZip(t *testing.T, id string) []byte {
	return osvtest.Zip(t, osvtest.Advisory{ID: id, Ecosystem: "Go", Package: "example.com/a"})
}

func (w *formWorld) latest(table string) int { return w.Count("SELECT max(id) FROM " + table) }

func (w *formWorld) revision(table string, id any) int {
	column := map[bool]string{true: "findings_revision", false: "revision"}[table == "scans"]
	return w.Count("SELECT "+column+" FROM "+table+" WHERE id = $1", id)
}

func (w *formWorld) adviceDigest(id int64) string {
	return must(w.Advisor.Preview(w.t.Context(), auth.Operator(), w.second.ID, []int64{id})).Digest
}

// formStep fills in the form of a route, once the steps before it have been taken.
type formStep struct {
	route string
	fill  func() filledForm
}

// steps uses every form once, in an order in which each succeeds.
func (w *formWorld) steps() []formStep {
	var steps []formStep
	later := func(route string, fill func() filledForm) { steps = append(steps, formStep{route, fill}) }
	fixed := func(route, path, body string, args ...any) {
		later(route, func() filledForm { return fields(path, body, args...) })
	}
	plain := func(route, body string, args ...any) { fixed(route, route, body, args...) }
	at := func(route, pathFormat, table string) {
		later(route, func() filledForm { return fields(fmt.Sprintf(pathFormat, w.latest(table)), "") })
	}
	const shop, hook = "/projects/shop", "/projects/shop/webhooks/chat"
	ctx, first, second := w.t.Context(), views.ScanURL(w.first.ID), views.ScanURL(w.second.ID)
	oldFinding, newFinding := func(n uint32) int64 { return finding.ID(w.first.ID, n) }, func(n uint32) int64 { return finding.ID(w.second.ID, n) }
	alert := views.AlertURL(oldFinding(0))

	plain("/sign-in", "name=member&password=%v", password)
	later("/join/{secret}", func() filledForm {
		return fields(LinkPath+must(w.Auth.Invite(ctx, auth.Operator(), auth.NewInvitation{})).Secret, "name=new&password=%v", password)
	})
	plain("/theme", "theme=dark")
	plain("/account/tokens", "name=ci&role=viewer&project=shop&days=30")
	at("/tokens/{id}/revoke", "/tokens/%d/revoke", "tokens")
	plain("/admin/users", "user=member&change=reset")
	plain("/admin/invitations", "role=admin")
	at("/admin/invitations/{id}/revoke", "/admin/invitations/%d/revoke", "links")
	plain("/projects", "name=other")
	fixed("/projects/{name}/members", shop+"/members", "user=new&role=reviewer")

	fixed("/scans/{id}/decide", first+"/decide", "scope=finding&finding=%v+1&state=ignore&reason=Noise", oldFinding(1))
	later("/scans/{id}/undo", func() filledForm {
		return fields(first+"/undo", "revision=%v&finding=%v", w.revision("scans", w.first.ID), oldFinding(1))
	})
	later("/scans/{id}/import", func() filledForm {
		ignore := review.Assignment{Choice: review.Choice{State: finding.Ignore, Reason: "Noise"}, FindingIDs: []int64{oldFinding(2)}}
		plan := confirmedImport{int64(w.revision("scans", w.first.ID)), []review.Assignment{ignore}}
		return upload(views.WithQuery(first+"/import", views.FormKeyField, "page"), "", "plan", must(json.Marshal(plan)))
	})
	later("/scans/{id}/reapply", func() filledForm { return fields(second+"/reapply", "revision=%v", w.revision("scans", w.second.ID)) })
	later("/alerts/decide", func() filledForm {
		return fields("/alerts/decide", "scope=finding&finding=%v+%v&state=ignore&reason=Noise", oldFinding(0), w.revision("alerts", oldFinding(0)))
	})
	later("/alerts/undo", func() filledForm { return fields("/alerts/undo", "decision=%v", w.latest("alert_decisions")) })
	later("/alerts/{id}/handover", func() filledForm {
		return fields(alert+"/handover", "owner=new&revision=%v", w.revision("alerts", oldFinding(0)))
	})
	fixed("/alerts/{id}/comments", alert+"/comments", "text=Seen")
	fixed("/scans/{id}/gaps/accept", second+"/gaps/accept", "gap=no_lock_file:package.json&reason=Unused")
	fixed("/scans/{id}/gaps/withdraw", second+"/gaps/withdraw", "gap=no_lock_file:package.json")
	fixed("/projects/{name}/rules", shop+"/rules", "scanner=lint&rule=b&state=ignore&reason=Noise&previewed=%v",
		views.RuleStamp(url.Values{"scanner": {"lint"}, "rule": {"b"}}))
	at("/projects/{name}/rules/{id}/remove", shop+"/rules/%d/remove", "standing_rules")
	later("/findings/{id}/delete", func() filledForm {
		doomed := must(w.Review.Get(ctx, auth.Operator(), newFinding(2)))
		return fields(fmt.Sprint("/findings/", doomed.ID, "/delete"), "reason=Mistake&revision=%v", doomed.Revision)
	})
	later("/scans/{id}/delete", func() filledForm {
		return fields(first+"/delete", "reason=Mistake&revision=%v", w.revision("scans", w.first.ID))
	})
	fixed("/projects/{name}/releases/retire", shop+"/releases/retire", "release=v1")

	plain("/admin/advisor", "url=%v&model=test", w.mock)
	plain("/admin/advisor/test", "")
	fixed("/scans/{id}/advice/selection", second+"/advice/selection", "selected=%v+1", newFinding(0))
	later("/scans/{id}/advice", func() filledForm {
		return fields(second+"/advice", "finding=%v&digest=%v", newFinding(0), w.adviceDigest(newFinding(0)))
	})
	at("/advice/{id}/cancel", "/advice/%d/cancel", "jobs")
	later("/findings/{id}/advice", func() filledForm {
		return fields(fmt.Sprint("/findings/", newFinding(1), "/advice"), "digest=%v", w.adviceDigest(newFinding(1)))
	})
	later("/findings/{id}/advice/cancel", func() filledForm {
		return fields(fmt.Sprint("/findings/", newFinding(1), "/advice/cancel"), "job=%v", w.latest("jobs"))
	})
	plain("/admin/advisor/off", "")

	fixed("/projects/{name}/webhooks", shop+"/webhooks", "name=chat&url=%v&events=alerts.opened", w.mock)
	fixed("/projects/{name}/webhooks/{webhook}", hook, "url=%v/other&events=alerts.opened", w.mock)
	fixed("/projects/{name}/webhooks/{webhook}/test", hook+"/test", "")
	at("/admin/jobs/{id}/cancel", "/admin/jobs/%d/cancel", "jobs")
	fixed("/projects/{name}/webhooks/{webhook}/remove", hook+"/remove", "")

	later("/admin/advisories/rollback", func() filledForm {
		return fields("/admin/advisories/rollback", "from=%v", w.latest("advisory_generations"))
	})
	plain("/admin/advisories/update", "")
	at("/admin/advisories/jobs/{id}/cancel", "/admin/advisories/jobs/%d/cancel", "jobs")
	later("/admin/advisories/import", func() filledForm {
		return upload("/admin/advisories/import?key=page", "", "export", advisoryZip(w.t, "GO-3"))
	})

	later("/projects/{name}/submit", func() filledForm { return upload(shop+"/submit", "page", "files", apptest.SARIF()) })
	at("/scans/{id}/cancel", "/scans/%d/cancel", "scans")
	later("/scans/{id}/again", func() filledForm {
		// Only a scan of a folder is run again without an upload.
		w.Exec("UPDATE projects SET folder = '/shop'; UPDATE scans SET input = 'folder', label = '/shop'")
		return fields(second+"/again", "")
	})
	later("/projects/{name}/settings", func() filledForm {
		return fields(shop+"/settings", "default_branch=main&revision=%v", w.revision("projects", 1))
	})
	fixed("/projects/{name}/parts/{id}/retire", shop+"/parts/1/retire", "scan=%v", w.second.ID)
	later("/projects/{name}/delete", func() filledForm {
		return fields("/projects/other/delete", "confirm=other&reason=Mistake&revision=%v", w.revision("projects", w.latest("projects")))
	})
	plain("/account/password", "current=%v&password=%v", password, password+"2")
	plain("/sign-out", "")
	return steps
}
