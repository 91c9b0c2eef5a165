package api

import (
	"context"
	"errors"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/webhook"
)

// ByWebhook is the input of an endpoint for one of a project's webhooks.
type ByWebhook struct {
	ByName
	Webhook string `path:"webhook" doc:"The webhook's name."`
}

type webhookInput struct {
	ByWebhook
	Body webhook.Settings
}

type webhookTestInput struct {
	ByWebhook
	Keyed
}

func (s *server) webhooks() {
	answer(s, endpoint("GET /projects/{name}/webhooks", "List a project's webhooks"),
		func(ctx context.Context, actor auth.Actor, in *ByName) (list[webhook.Webhook], error) {
			return listOf(s.Webhooks.List(ctx, actor, in.Name))
		})
	answer(s, endpoint("GET /projects/{name}/webhooks/{webhook}", "Get a webhook and its deliveries"),
		func(ctx context.Context, actor auth.Actor, in *ByWebhook) (webhook.Webhook, error) {
			return s.Webhooks.Get(ctx, actor, in.Name, in.Webhook)
		})
	answer(s, endpoint("PUT /projects/{name}/webhooks/{webhook}", "Add or change a webhook"),
		func(ctx context.Context, actor auth.Actor, in *webhookInput) (webhook.Webhook, error) {
			return s.Webhooks.Set(ctx, actor, in.Name, in.Webhook, in.Body)
		})
	perform(s, endpoint("DELETE /projects/{name}/webhooks/{webhook}", "Remove a webhook"),
		func(ctx context.Context, actor auth.Actor, in *ByWebhook) error {
			return s.Webhooks.Remove(ctx, actor, in.Name, in.Webhook)
		})
	answer(s, endpoint("POST /projects/{name}/webhooks/{webhook}/test", "Send a test to a webhook", accepted),
		func(ctx context.Context, actor auth.Actor, in *webhookTestInput) (webhook.Webhook, error) {
			return s.Webhooks.Test(ctx, actor, in.Name, in.Webhook, in.Key)
		})
	s.defaultWebhook()
}

type newWebhook struct {
	URL string `json:"url" doc:"Where to post. It is stored encrypted and never shown again."`
}

type defaultWebhookTestInput struct {
	ByName
	Keyed
}

// defaultWebhook registers the paths from when a project had one webhook. They stand for the one named "default".
func (s *server) defaultWebhook() {
	answer(s, endpoint("GET /projects/{name}/webhook", "Get a project's webhook and its deliveries"),
		func(ctx context.Context, actor auth.Actor, in *ByName) (webhook.Webhook, error) {
			hook, err := s.Webhooks.Get(ctx, actor, in.Name, webhook.DefaultName)
			if errors.Is(err, webhook.ErrNone) {
				return webhook.Webhook{Deliveries: []webhook.Delivery{}}, nil
			}
			return hook, err
		})
	answer(s, endpoint("PUT /projects/{name}/webhook", "Set a project's webhook"),
		func(ctx context.Context, actor auth.Actor, in *named[newWebhook]) (webhook.Webhook, error) {
			if in.Body.URL == "" {
				return webhook.Webhook{}, fault.InvalidRequest.New("The webhook's URL is empty.")
			}
			return s.Webhooks.Set(ctx, actor, in.Name, webhook.DefaultName, webhook.Settings{URL: in.Body.URL})
		})
	perform(s, endpoint("DELETE /projects/{name}/webhook", "Remove a project's webhook"),
		func(ctx context.Context, actor auth.Actor, in *ByName) error {
			return s.Webhooks.Remove(ctx, actor, in.Name, webhook.DefaultName)
		})
	answer(s, endpoint("POST /projects/{name}/webhook/test", "Send a test delivery", accepted),
		func(ctx context.Context, actor auth.Actor, in *defaultWebhookTestInput) (webhook.Webhook, error) {
			return s.Webhooks.Test(ctx, actor, in.Name, webhook.DefaultName, in.Key)
		})
}
