package web

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-chi/chi/v5"

	"vaglio/internal/service/app"
	"vaglio/internal/testkit/apptest"
)

// otherProcess returns the site as a second web process would serve it, with only the database in common.
func (s *site) otherProcess() *site {
	return &site{s.World, s.t, must(New(app.New(s.Config), Config{Observe: unobserved}))}
}

func (s *site) submit(form filledForm, cookie string) answer {
	return s.send(http.MethodPost, form.path, strings.NewReader(form.body), "Cookie", cookie, "Content-Type", form.contentType)
}

// rowCounts lists how many rows each table has, apart from the stored answers.
func (s *site) rowCounts() (counts string) {
	apptest.Check(s.t, s.Pool.QueryRow(s.t.Context(), `
		SELECT string_agg(tablename || '=' || (xpath('//n/text()', query_to_xml('SELECT count(*) AS n FROM ' || tablename, true, false, '')))[1], ' ' ORDER BY tablename)
		FROM pg_tables WHERE schemaname = current_schema() AND tablename <> 'sent_forms'`).Scan(&counts))
	return counts
}

// seen is what a browser makes of an answer.
func (a answer) seen() string {
	_, content, _ := strings.Cut(a.text, "<main")
	return fmt.Sprint(a.StatusCode, a.Header["Location"], a.Header["Set-Cookie"], content)
}

// sessionAfter returns the Cookie header of a browser that had the one given and got the answer.
func (a answer) sessionAfter(cookie string) string {
	for _, set := range a.Cookies() {
		if set.Name == "vaglio_session" {
			return set.Name + "=" + set.Value
		}
	}
	return cookie
}

// One world gets each form once. Another gets it from two processes at once, and then again.
func TestEveryFormSentAgainGetsItsFirstAnswerAndChangesNothing(t *testing.T) {
	once, often := newFormWorld(t), newFormWorld(t)
	onceCookie, oftenCookie, other := once.signIn("admin"), often.signIn("admin"), often.otherProcess()
	onceSteps, tried := once.steps(), map[string]bool{}
	for i, step := range often.steps() {
		tried[step.route] = true
		anonymous := step.route == "/sign-in" || step.route == "/join/{secret}"
		cookies := [2]string{onceCookie, oftenCookie}
		if anonymous {
			cookies = [2]string{}
		}
		single := once.submit(onceSteps[i].fill(), cookies[0])
		if single.StatusCode >= 400 || strings.HasPrefix(single.Header.Get("Location"), "/sign-in?") {
			t.Fatalf("%s fails when sent once: %s", step.route, single.seen())
		}

		form, answers := step.fill(), make([]answer, 2)
		var racing sync.WaitGroup
		racing.Go(func() { answers[0] = often.submit(form, cookies[1]) })
		racing.Go(func() { answers[1] = other.submit(form, cookies[1]) })
		racing.Wait()
		answers = append(answers, other.submit(form, cookies[1]), other.submit(form, answers[0].sessionAfter(cookies[1])))
		for _, got := range answers {
			if got.StatusCode != single.StatusCode || got.seen() != answers[0].seen() {
				t.Fatalf("%s is answered both %.300s and %.300s, and %d when sent once", step.route, answers[0].seen(), got.seen(), single.StatusCode)
			}
		}
		if got, want := often.rowCounts(), once.rowCounts(); got != want {
			t.Fatalf("%s leaves the rows\n%s\nand when sent once\n%s", step.route, got, want)
		}
		if !anonymous {
			onceCookie, oftenCookie = single.sessionAfter(onceCookie), answers[0].sessionAfter(oftenCookie)
		}
	}
	apptest.Check(t, chi.Walk(once.router, func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		if method == http.MethodPost && !strings.HasPrefix(route, "/api/") && !tried[route] {
			t.Errorf("%s has no step in formWorld.steps", route)
		}
		return nil
	}))
}

func TestEveryFormThatPostsHasAKey(t *testing.T) {
	// A multipart form has the key in its address, or has a job's own key. The preview of an import changes nothing.
	form := regexp.MustCompile(`<form .*(method="post"|hx-post=).*\n.*`)
	templates, found := os.DirFS("../views"), 0
	for _, name := range slices.Concat(must(fs.Glob(templates, "*.templ")), must(fs.Glob(templates, "*/*.templ"))) {
		for _, start := range form.FindAllString(string(must(fs.ReadFile(templates, name))), -1) {
			if found++; !strings.Contains(start, "FormKey(") && !strings.Contains(start, "multipart/form-data") {
				t.Errorf("in %s, this form does not begin with FormKey: %s", name, start)
			}
		}
	}
	same(t, "whether any form was found", found > 0, true)
}

var (
	tokenForm   = fields("/account/tokens", "name=ci&role=viewer&project=shop&days=30")
	shownSecret = regexp.MustCompile(`[A-Z2-7]{52}`)
)

func TestOnlyTheSameSendingGetsAStoredAnswer(t *testing.T) {
	s, admin := adminSite(t)
	secret := shownSecret.FindString(s.submit(tokenForm, admin).text)
	same(t, "the secret's length", len(secret), 52)
	same(t, "the stored answers that show the secret", s.Count("SELECT count(*) FROM sent_forms WHERE position($1 IN answer) > 0", []byte(secret[:16])), 0)

	newPage, edited := tokenForm, tokenForm
	newPage.body, edited.body = strings.Replace(tokenForm.body, "=page", "=next", 1), strings.Replace(tokenForm.body, "=ci", "=cd", 1)
	for what, got := range map[string]answer{
		"a new page": s.submit(newPage, admin), "an edited form": s.submit(edited, admin),
		"another session": s.submit(tokenForm, s.signIn("admin")), "no session": s.submit(tokenForm, ""),
	} {
		same(t, "whether the first secret is shown to "+what, strings.Contains(got.text, secret), false)
	}
	same(t, "the tokens", s.Count("SELECT count(*) FROM tokens"), 4)
	same(t, "the stored answers", s.Count("SELECT count(*) FROM sent_forms"), 4)

	s.Exec("UPDATE sent_forms SET sent_at = now() - interval '61 minutes' WHERE id <> (SELECT id FROM sent_forms LIMIT 1)")
	apptest.Check(t, s.Auth.Sweep(t.Context()))
	same(t, "the answers after a sweep", s.Count("SELECT count(*) FROM sent_forms"), 1)
}

func TestARefusedFormIsHandledAnew(t *testing.T) {
	s, admin := adminSite(t)
	form := fields("/projects/shop/members", "user=late&role=viewer")
	same(t, "whether an unknown user is refused", s.submit(form, admin).StatusCode >= 400, true)
	s.account("late", "", "")
	s.submit(form, admin).says(t, "late is now a viewer")
}

func TestTheSecondClickGetsTheAnswerThatTheBrowserDropped(t *testing.T) {
	s, admin := adminSite(t)
	blocker := must(s.Pool.Begin(t.Context()))
	must(blocker.Exec(t.Context(), "LOCK tokens IN EXCLUSIVE MODE"))
	ctx, drop := context.WithCancel(t.Context())
	first := httptest.NewRequestWithContext(ctx, http.MethodPost, s.PublicURL+tokenForm.path, strings.NewReader(tokenForm.body))
	first.Header = http.Header{"Cookie": {admin}, "Content-Type": {formType}}
	dropped := httptest.NewRecorder()
	var handling sync.WaitGroup
	handling.Go(func() { s.router.ServeHTTP(dropped, first) })
	apptest.Eventually(t, "the first request waits", func() bool {
		return s.Count("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'") > 0
	})
	drop()
	var second answer
	handling.Go(func() { second = s.otherProcess().submit(tokenForm, admin) })
	apptest.Check(t, blocker.Commit(t.Context()))
	handling.Wait()

	same(t, "whether the second got the first's page", second.text == dropped.Body.String(), true)
	same(t, "whether it shows a secret", shownSecret.MatchString(second.text), true)
	same(t, "the tokens", s.Count("SELECT count(*) FROM tokens"), 1)
}

func TestAFormWhoseProcessDiedIsNotHandledAgain(t *testing.T) {
	s, admin := adminSite(t)
	s.submit(tokenForm, admin)
	s.Exec("UPDATE sent_forms SET answer = NULL, sent_at = now() - interval '2 minutes'")
	s.submit(tokenForm, admin).says(t, "Reload its page to see whether it took effect")
	same(t, "the tokens", s.Count("SELECT count(*) FROM tokens"), 1)
}
