package api

import (
	"context"

	"vaglio/internal/service/auth"
	"vaglio/internal/service/webhook"
)

type newWebhook struct {
	URL string `json:"url" doc:"Where to post. It is stored encrypted and never shown again."`
}

type webhookTestInput struct {
	ByName
	Keyed
}

func (s *server) webhooks() {
	answer(s, endpoint("GET /projects/{name}/webhook", "Get a project's webhook and its deliveries"),
		func(ctx context.Context, actor auth.Actor, in *ByName) (webhook.Webhook, error) {
			return s.Webhooks.Get(ctx, actor, in.Name)
		})
	answer(s, endpoint("PUT /projects/{name}/webhook", "Set a project's webhook"),
		func(ctx context.Context, actor auth.Actor, in *named[newWebhook]) (webhook.Webhook, error) {
			return s.Webhooks.Set(ctx, actor, in.Name, in.Body.URL)
		})
	perform(s, endpoint("DELETE /projects/{name}/webhook", "Remove a project's webhook"),
		func(ctx context.Context, actor auth.Actor, in *ByName) error {
			return s.Webhooks.Remove(ctx, actor, in.Name)
		})
	answer(s, endpoint("POST /projects/{name}/webhook/test", "Send a test delivery", accepted),
		func(ctx context.Context, actor auth.Actor, in *webhookTestInput) (webhook.Webhook, error) {
			return s.Webhooks.Test(ctx, actor, in.Name, in.Key)
		})
}
