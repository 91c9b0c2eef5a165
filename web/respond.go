package web

import (
	"bytes"
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/a-h/templ"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/access"
	"vaglio/views"
)

var pageBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// fromHTMX reports whether the request wants a fragment and not a whole page.
func fromHTMX(r *http.Request) bool { return r.Header.Get("HX-Request") == "true" }

// show answers 200 with a page or a fragment.
func (s *server) show(w http.ResponseWriter, r *http.Request, view templ.Component) error {
	return s.render(w, r, http.StatusOK, view)
}

// render sends nothing until all is rendered, so a failure never leaves half a page.
func (s *server) render(w http.ResponseWriter, r *http.Request, status int, view templ.Component) error {
	page := pageBuffers.Get().(*bytes.Buffer)
	defer pageBuffers.Put(page)
	page.Reset()
	if err := view.Render(views.WithVisitor(r.Context(), s.visitor(w, r)), page); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Add("Vary", "HX-Request")
	w.WriteHeader(status)
	_, _ = w.Write(page.Bytes())
	return nil
}

func (s *server) visitor(w http.ResponseWriter, r *http.Request) views.Visitor {
	actor := actorOf(r)
	return views.Visitor{
		Name: actor.Name, Admin: actor.Admin, Theme: s.cookie(r, themeCookie), Address: pageAddress(r), Posted: r.Method == http.MethodPost,
		FormKey: rand.Text(),
		TakeNotice: func() string {
			// A poll from another tab would take the notice without showing it.
			if fromHTMX(r) {
				return ""
			}
			return s.takeCookie(w, r, noticeCookie)
		},
	}
}

// pageAddress is the page that a request asks for or, for a form, the one that it came from.
func pageAddress(r *http.Request) string {
	if r.Method == http.MethodGet {
		return r.URL.RequestURI()
	}
	return referrer(r)
}

func referrer(r *http.Request) string {
	page, err := url.Parse(r.Referer())
	if err != nil {
		return "/"
	}
	return localPath(page.RequestURI())
}

// refuse shows a form again with the error, if the user can correct it there. Any other error is returned.
func (s *server) refuse(w http.ResponseWriter, r *http.Request, err error, form func(*fault.Error) templ.Component) error {
	problem := fault.From(err)
	switch kind := problem.Code.Kind(); kind {
	case fault.KindInvalid, fault.KindConflict, fault.KindTooLarge, fault.KindThrottled:
		return s.render(w, r, kind.Status(), form(problem))
	default:
		return err
	}
}

// showForm shows a page of forms. After a refusal, the submitted form keeps what was typed. Call it only after loading
// the page's data, which is what checks that the user may see the page.
func (s *server) showForm(w http.ResponseWriter, r *http.Request, refusal error, page func(views.Form) templ.Component) error {
	if refusal == nil {
		return s.show(w, r, page(views.Form{}))
	}
	if kind := fault.From(refusal).Code.Kind(); kind == fault.KindInternal || kind == fault.KindUnauthenticated {
		return refusal
	}
	problem := s.explain(r, refusal)
	return s.render(w, r, problem.Code.Kind().Status(), page(views.Form{Action: r.URL.Path, Typed: r.PostForm, Problem: problem}))
}

// redirect sends the browser to a page. htmx follows HTTP redirects without changing the page, so it gets HX-Redirect
// instead.
func redirect(w http.ResponseWriter, r *http.Request, path string) error {
	if fromHTMX(r) {
		w.Header().Set("HX-Redirect", path)
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	w.Header().Set("Location", path)
	w.WriteHeader(http.StatusSeeOther)
	return nil
}

// done ends a form: it goes to a page, which shows the notice once.
func (s *server) done(w http.ResponseWriter, r *http.Request, path, notice string) error {
	s.setCookie(w, noticeCookie, notice)
	return redirect(w, r, path)
}

// localPath returns a user-supplied address if it is on this server, and otherwise "/". That prevents open redirects.
func localPath(address string) string {
	if _, err := url.ParseRequestURI(address); err != nil || address[0] != '/' || strings.HasPrefix(address, "//") || strings.Contains(address, `\`) {
		return "/"
	}
	return address
}

// fail turns a handler's error into a response: the sign-in page, a toast for htmx, or an error page.
func (s *server) fail(w http.ResponseWriter, r *http.Request, err error) {
	problem := s.explain(r, err)
	view := views.ErrorPage(problem)
	switch {
	case problem.Code == fault.Unauthenticated && wantsEvents(r):
		s.openEvents(w, r).end(problem)
		return
	case problem.Code == fault.Unauthenticated:
		_ = redirect(w, r, signInURL(r))
		return
	case fromHTMX(r):
		for name, value := range map[string]string{"HX-Retarget": "#toasts", "HX-Reswap": "innerHTML", "HX-Reselect": ".toast", "HX-Push-Url": "false"} {
			w.Header().Set(name, value)
		}
		view = views.Toast(views.Bad, problem.Detail)
	}
	w.Header().Del("Content-Disposition")
	_ = s.render(w, r, problem.Code.Kind().Status(), view)
}

// explain returns what may be shown of an error, and logs one that is the server's own.
func (s *server) explain(r *http.Request, err error) *fault.Error {
	problem := access.Describe(err)
	if fault.NeedsOperator(err) && r.Context().Err() == nil {
		s.Log.Error("request failed", "method", r.Method, "route", routeOf(r), "error", err)
	}
	return problem
}
