package web

import (
	"net/http"

	"github.com/a-h/templ"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/secondopinion"
	"vaglio/views/advice"
)

func (s *server) advisorRoutes(r routes) {
	r.get(advice.SettingsURL, s.advisorPage)
	r.post(advice.SettingsURL, s.setAdvisor)
	r.post(advice.SettingsURL+"/test", s.testAdvisor)
	r.post(advice.SettingsURL+"/off", s.turnAdvisorOff)
}

func (s *server) advisorSettings(r *http.Request) (advice.Settings, error) {
	status, err := s.Advisor.Status(r.Context(), actorOf(r))
	return advice.Settings{Status: status, Draft: status.Destination}, err
}

func (s *server) advisorPage(w http.ResponseWriter, r *http.Request) error {
	page, err := s.advisorSettings(r)
	if err != nil {
		return err
	}
	return s.show(w, r, advice.SettingsPage(page))
}

func (s *server) setAdvisor(w http.ResponseWriter, r *http.Request) error {
	page, err := s.advisorSettings(r)
	if err != nil {
		return err
	}
	draft := secondopinion.Destination{URL: r.PostForm.Get("url"), Model: r.PostForm.Get("model")}
	saved, err := s.Advisor.Set(r.Context(), actorOf(r), secondopinion.Endpoint{Destination: draft, Key: r.PostForm.Get("key")}, r.PostForm.Has("drop_key"))
	switch {
	case err != nil:
		return s.refuse(w, r, err, func(problem *fault.Error) templ.Component {
			page.Draft, page.Problem = draft, problem
			page.KeyWasTyped, page.DropKey = r.PostForm.Get("key") != "", r.PostForm.Has("drop_key")
			return advice.SettingsPage(page)
		})
	case page.HasKey && !saved.HasKey:
		return s.done(w, r, advice.SettingsURL, "Saved, without a key. Enter one if this endpoint needs it.")
	default:
		return s.done(w, r, advice.SettingsURL, "Saved. Test it to be sure.")
	}
}

// testAdvisor answers 200 for an endpoint that fails: that is the test's result.
func (s *server) testAdvisor(w http.ResponseWriter, r *http.Request) error {
	page, err := s.advisorSettings(r)
	if err != nil {
		return err
	}
	if trial, err := s.Advisor.Test(r.Context(), actorOf(r)); err != nil {
		page.Failure = s.explain(r, err)
	} else {
		page.Trial = &trial
	}
	return s.show(w, r, advice.SettingsPage(page))
}

func (s *server) turnAdvisorOff(w http.ResponseWriter, r *http.Request) error {
	if _, err := s.Advisor.TurnOff(r.Context(), actorOf(r)); err != nil {
		return err
	}
	return s.done(w, r, advice.SettingsURL, "The Advisor is off.")
}
