package web

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/webhook"
	"vaglio/views"
)

func (s *server) webhookRoutes(r routes) {
	r.get("/projects/{name}/webhooks", s.webhooksPage)
	r.post("/projects/{name}/webhooks", s.addWebhook)
	r.get("/projects/{name}/webhooks/{webhook}", s.webhookPage)
	r.get("/projects/{name}/webhooks/{webhook}/events", s.webhookEvents)
	r.post("/projects/{name}/webhooks/{webhook}", s.saveWebhook)
	r.post("/projects/{name}/webhooks/{webhook}/test", s.testWebhook)
	r.post("/projects/{name}/webhooks/{webhook}/remove", s.removeWebhook)
}

// webhookSettings reads the form. Its events are never nil, which would mean "as before" when no box is ticked.
func webhookSettings(r *http.Request) webhook.Settings {
	return webhook.Settings{URL: r.PostForm.Get("url"), Choices: webhook.Choices{
		Format: webhook.Format(r.PostForm.Get("format")), Events: append([]string{}, r.PostForm["events"]...),
		MinSeverity: finding.Severity(r.PostForm.Get("min_severity")),
	}}
}

func (s *server) webhooksView(r *http.Request) (view views.WebhooksView, err error) {
	view.Form.Choices = webhook.DefaultChoices()
	if view.Project, err = s.projectFor(r, auth.Viewer); err == nil {
		view.Webhooks, err = s.Webhooks.List(r.Context(), actorOf(r), view.Project.Name)
	}
	return view, err
}

func (s *server) webhooksPage(w http.ResponseWriter, r *http.Request) error {
	view, err := s.webhooksView(r)
	if err != nil {
		return err
	}
	return s.show(w, r, views.Webhooks(view))
}

// addWebhook answers with the new webhook's page itself, since the secret may be in no cookie and no address.
func (s *server) addWebhook(w http.ResponseWriter, r *http.Request) error {
	view, err := s.webhooksView(r)
	if err != nil {
		return err
	}
	name, settings := strings.TrimSpace(r.PostForm.Get("name")), webhookSettings(r)
	hook, err := s.Webhooks.Add(r.Context(), actorOf(r), view.Project.Name, name, settings)
	if err != nil {
		return s.refuse(w, r, err, func(problem *fault.Error) templ.Component {
			view.Form = views.WebhookForm{Name: name, Choices: settings.Choices, Problem: problem}
			return views.Webhooks(view)
		})
	}
	return s.show(w, r, views.Webhook(views.WebhookView{Project: view.Project, Webhook: hook, Form: views.WebhookForm{Choices: hook.Choices}, Key: rand.Text()}))
}

func (s *server) webhookView(r *http.Request) (view views.WebhookView, err error) {
	if view.Project, err = s.projectFor(r, auth.Viewer); err == nil {
		view.Webhook, err = s.Webhooks.Get(r.Context(), actorOf(r), view.Project.Name, chi.URLParam(r, "webhook"))
	}
	view.Form.Choices, view.Key = view.Choices, rand.Text()
	return view, err
}

func (s *server) webhookPage(w http.ResponseWriter, r *http.Request) error {
	view, err := s.webhookView(r)
	if err != nil {
		return err
	}
	return s.show(w, r, views.Webhook(view))
}

func (s *server) webhookEvents(w http.ResponseWriter, r *http.Request) error {
	return s.follow(w, r, func(ctx context.Context, actor auth.Actor, out *events) (busy bool, err error) {
		hook, err := s.Webhooks.Get(ctx, actor, chi.URLParam(r, "name"), chi.URLParam(r, "webhook"))
		if err != nil {
			return false, err
		}
		return len(hook.Deliveries) > 0 && hook.Deliveries[0].FinishedAt == nil, out.send("deliveries", views.WebhookDeliveries(hook.Deliveries))
	})
}

func (s *server) saveWebhook(w http.ResponseWriter, r *http.Request) error {
	view, err := s.webhookView(r)
	if err != nil {
		return err
	}
	settings := webhookSettings(r)
	view.Form.Choices = settings.Choices
	hook, err := s.Webhooks.Set(r.Context(), actorOf(r), view.Project.Name, view.Name, settings)
	if err != nil {
		return s.refuse(w, r, err, func(problem *fault.Error) templ.Component {
			view.Form.Problem = problem
			return views.Webhook(view)
		})
	}
	if hook.Secret == "" {
		return s.done(w, r, views.WebhookURL(view.Project.Name, hook.Name), "Saved the webhook.")
	}
	view.Webhook = hook
	return s.show(w, r, views.Webhook(view))
}

func (s *server) testWebhook(w http.ResponseWriter, r *http.Request) error {
	project := chi.URLParam(r, "name")
	hook, err := s.Webhooks.Test(r.Context(), actorOf(r), project, chi.URLParam(r, "webhook"), r.PostForm.Get("key"))
	if err != nil {
		return err
	}
	return s.done(w, r, views.WebhookURL(project, hook.Name)+"#recent", "Queued a test delivery.")
}

func (s *server) removeWebhook(w http.ResponseWriter, r *http.Request) error {
	project := chi.URLParam(r, "name")
	if err := s.Webhooks.Remove(r.Context(), actorOf(r), project, chi.URLParam(r, "webhook")); err != nil {
		return err
	}
	return s.done(w, r, views.WebhooksURL(project), "Removed the webhook.")
}
