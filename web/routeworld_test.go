package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/service/secondopinion"
	"vaglio/internal/service/webhook"
	"vaglio/internal/testkit/apptest"
	"vaglio/static"
)

// canary is in the project's finding and package, and nowhere in a request.
const canary = "canary-of-shop"

var parameter = regexp.MustCompile(`[^/]+/\{\w+\}`)

// routeWorld has an account for each caller, and one of everything that a route can name.
type routeWorld struct {
	*site
	actors          map[string]auth.Actor
	cookies, tokens map[string]string
	scan            apitype.Scan
	finding, advice int64
	// mock is where anything that a route sends out goes.
	mock string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRouteWorld(t *testing.T) *routeWorld {
	mock := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(mock.Close)
	w := &routeWorld{
		site: newSite(t, Config{}, nil), mock: mock.URL + "/v1",
		actors: map[string]auth.Actor{}, cookies: map[string]string{}, tokens: map[string]string{},
	}
	w.Project("shop")
	w.Project("other")
	w.account("spare", "shop", auth.Viewer)
	for _, caller := range callers[1:] {
		project, role := "shop", auth.Role(caller)
		switch caller {
		case "outsider":
			project, role = "other", auth.Maintainer
		case "admin":
			project = ""
		}
		w.actors[caller] = w.account(caller, project, role)
		w.cookies[caller] = w.signIn(caller)
		w.tokens[caller] = must(w.Auth.CreateToken(t.Context(), w.actors[caller], auth.NewToken{Name: "test", Role: role})).Secret
	}
	sbom := fmt.Appendf(nil, `{"bomFormat":"CycloneDX","specVersion":"1.6","components":[{"type":"library","name":%q,"version":"1"}]}`, canary)
	w.scan = w.Wait(w.Submit("shop", apitype.Submission{Branch: "main"}, apptest.SARIF(apptest.Finding{Message: canary}), sbom).ID)
	w.finding = must(w.Review.List(t.Context(), auth.Operator(), w.scan.ID, review.Query{})).Items[0].ID
	w.Exec("UPDATE scans SET input = 'folder'") // Only such a scan can be run again.
	w.restore()
	w.advice = must(w.Advisor.Ask(t.Context(), auth.Operator(), w.scan.ID, []int64{w.finding}, secondopinion.Consent{})).ID
	// From here on, only requests change anything.
	w.StopWorker()
	return w
}

// restore puts back what a caller who was let in may have removed.
func (w *routeWorld) restore() {
	ctx, operator := w.t.Context(), auth.Operator()
	apptest.Check(w.t, w.Auth.SetMember(ctx, operator, "shop", "spare", auth.Viewer))
	must(w.Webhooks.Set(ctx, operator, "shop", webhook.DefaultName, webhook.Settings{URL: w.mock}))
	must(w.Advisor.Set(ctx, operator, secondopinion.Endpoint{Destination: secondopinion.Destination{URL: w.mock, Model: "test"}}, false))
}

func (w *routeWorld) credentials(e expectation, caller string) []string {
	switch {
	case caller == "nobody":
		return nil
	case strings.HasPrefix(e.pattern, "/api/") || e.pattern == "/metrics":
		return []string{"Authorization", "Bearer " + w.tokens[caller]}
	case e.pattern == "/sign-out":
		return []string{"Cookie", w.signIn(caller)}
	}
	return []string{"Cookie", w.cookies[caller]}
}

// fill makes a request's address and body.
func (w *routeWorld) fill(e expectation, caller string) (path, body string) {
	path = parameter.ReplaceAllStringFunc(e.pattern, func(pair string) string {
		collection, _, _ := strings.Cut(pair, "/")
		return fmt.Sprint(collection, "/", w.memberOf(collection, e, caller))
	})
	ids := strings.NewReplacer("{finding}", fmt.Sprint(w.finding), "{job}", fmt.Sprint(w.scan.JobID), "{mock}", w.mock)
	return path + "?" + ids.Replace(e.query), ids.Replace(e.body)
}

func (w *routeWorld) memberOf(collection string, e expectation, caller string) any {
	ctx := w.t.Context()
	switch collection {
	case "invitations":
		return must(w.Auth.Invite(ctx, auth.Operator(), auth.NewInvitation{})).ID
	case "join":
		return must(w.Auth.Invite(ctx, auth.Operator(), auth.NewInvitation{})).Secret
	case "tokens":
		if caller == "nobody" {
			return 1
		}
		// A token may revoke only those that it made.
		return must(w.Auth.CreateToken(ctx, must(w.Auth.ActorForToken(ctx, w.tokens[caller])), auth.NewToken{Name: "spare", Role: auth.Viewer})).ID
	}
	value, known := map[string]any{
		"projects": "shop", "users": "spare", "members": "spare", "scans": w.scan.ID, "jobs": w.scan.JobID, "findings": w.finding, "advice": w.advice,
		"rules": 999, "parts": w.Count("SELECT min(id) FROM parts"), "alerts": w.finding, "decisions": 999,
		"static": strings.TrimPrefix(static.Script().Path, static.Prefix), "webhooks": webhook.DefaultName,
	}[collection]
	if !known {
		w.t.Fatalf("%s names one of %q, which memberOf cannot give", e.pattern, collection)
	}
	return value
}

// changes grows with everything that is audited, decided or queued.
func (w *routeWorld) changes() int {
	return w.Count(`SELECT (SELECT count(*) FROM audit_events) + (SELECT count(*) FROM decisions) + (SELECT count(*) FROM jobs)`)
}
