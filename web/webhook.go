package web

import (
	"context"
	"crypto/rand"
	"net/http"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/auth"
	"vaglio/views"
)

func (s *server) webhookRoutes(r routes) {
	r.get("/projects/{name}/webhook", s.webhookPage)
	r.get("/projects/{name}/webhook/events", s.webhookEvents)
	r.post("/projects/{name}/webhook", s.setWebhook)
	r.post("/projects/{name}/webhook/test", s.testWebhook)
	r.post("/projects/{name}/webhook/remove", s.removeWebhook)
}

func (s *server) webhookView(r *http.Request) (view views.WebhookView, err error) {
	view.Key = rand.Text()
	if view.Project, err = s.projectFor(r, auth.Viewer); err == nil {
		view.Webhook, err = s.Webhooks.Get(r.Context(), actorOf(r), view.Project.Name)
	}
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
		hook, err := s.Webhooks.Get(ctx, actor, chi.URLParam(r, "name"))
		if err != nil {
			return false, err
		}
		return len(hook.Deliveries) > 0 && hook.Deliveries[0].FinishedAt == nil, out.send("deliveries", views.WebhookDeliveries(hook.Deliveries))
	})
}

// setWebhook answers with the page itself, since the secret may be in no cookie and no address.
func (s *server) setWebhook(w http.ResponseWriter, r *http.Request) error {
	view, err := s.webhookView(r)
	if err != nil {
		return err
	}
	hook, err := s.Webhooks.Set(r.Context(), actorOf(r), view.Project.Name, r.PostForm.Get("url"))
	if err != nil {
		return s.refuse(w, r, err, func(problem *fault.Error) templ.Component {
			view.Problem = problem
			return views.Webhook(view)
		})
	}
	view.Webhook = hook
	return s.show(w, r, views.Webhook(view))
}

func (s *server) testWebhook(w http.ResponseWriter, r *http.Request) error {
	name := chi.URLParam(r, "name")
	if _, err := s.Webhooks.Test(r.Context(), actorOf(r), name, r.PostForm.Get("key")); err != nil {
		return err
	}
	return s.done(w, r, views.WebhookURL(name), "Queued a test delivery.")
}

func (s *server) removeWebhook(w http.ResponseWriter, r *http.Request) error {
	name := chi.URLParam(r, "name")
	if err := s.Webhooks.Remove(r.Context(), actorOf(r), name); err != nil {
		return err
	}
	return s.done(w, r, views.WebhookURL(name), "Removed the webhook.")
}
