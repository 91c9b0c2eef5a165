package web

import (
	"cmp"
	"net/http"
	"net/url"

	"github.com/a-h/templ"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/service/rule"
	"vaglio/views"
	"vaglio/views/workbench"
)

func (s *server) ruleRoutes(r routes) {
	r.get("/projects/{name}/rules", s.rulesPage)
	r.post("/projects/{name}/rules", s.createRule)
	r.post("/projects/{name}/rules/{id}/remove", s.removeRule)
}

func ruleDraftOf(values url.Values) (draft rule.Draft, err error) {
	draft.RuleMatch = review.RuleMatch{Scanner: values.Get("scanner"), Rule: values.Get("rule"), Path: values.Get("path")}
	draft.ScanID = wholeNumber(values.Get("scan"))
	draft.Choice, err = choiceOf(workbench.Draft{State: finding.State(values.Get("state")), Reason: values.Get("reason"), Expires: values.Get("expires")})
	return draft, err
}

func (s *server) rulesPage(w http.ResponseWriter, r *http.Request) error {
	return s.showRules(w, r, r.URL.Query(), nil)
}

// showRules also previews the rule that the values describe.
func (s *server) showRules(w http.ResponseWriter, r *http.Request, values url.Values, refusal error) (err error) {
	page := views.RulesPage{Draft: values}
	if page.Project, err = s.projectFor(r, auth.Viewer); err != nil {
		return err
	}
	if page.Rules, err = s.Rules.List(r.Context(), actorOf(r), page.Project.Name); err != nil {
		return err
	}
	if values.Has("rule") {
		draft, _ := ruleDraftOf(values) // A wrong date does not change what matches.
		if preview, err := s.Rules.Preview(r.Context(), actorOf(r), page.Project.Name, draft); err == nil {
			page.Preview = &preview
		} else {
			refusal = cmp.Or(refusal, err)
		}
	}
	return s.showForm(w, r, refusal, func(form views.Form) templ.Component { return views.Rules(page, form.Problem) })
}

func (s *server) createRule(w http.ResponseWriter, r *http.Request) error {
	found, err := s.projectFor(r, auth.Maintainer)
	if err != nil {
		return err
	}
	draft, err := ruleDraftOf(r.PostForm)
	// A rule is made only as it was previewed. If the match has been edited since, the page shows the new preview.
	if err != nil || r.PostForm.Has("preview") || r.PostForm.Get("previewed") != views.RuleStamp(r.PostForm) {
		return s.showRules(w, r, r.PostForm, err)
	}
	created, err := s.Rules.Create(r.Context(), actorOf(r), found.Name, draft)
	if err != nil {
		return s.showRules(w, r, r.PostForm, err)
	}
	return s.done(w, r, views.RulesURL(found.Name), "Made the rule. It has decided "+views.Count(created.Hits, "finding")+".")
}

func (s *server) removeRule(w http.ResponseWriter, r *http.Request) error {
	found, err := s.projectFor(r, auth.Maintainer)
	if err != nil {
		return err
	}
	// A second click finds the rule gone, which is what was asked for.
	if err := s.Rules.Remove(r.Context(), actorOf(r), found.Name, pathID(r)); err != nil && !fault.Is(err, fault.NotFound) {
		return err
	}
	return s.done(w, r, views.RulesURL(found.Name), "The rule is removed. What it decided is open again, unless another rule covers it.")
}
