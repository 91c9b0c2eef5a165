package api

import (
	"context"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/secondopinion"
)

// Agreed is a part of the body of a request for advice.
type Agreed struct {
	Digest string `json:"digest,omitempty" doc:"From the preview. If the text or the destination has changed since, nothing is sent."`
}

// Selected is the other part, for a selection.
type Selected struct {
	FindingIDs []int64 `json:"finding_ids" minItems:"1"`
}

type agreedSelection struct {
	Agreed
	Selected
}

type adviceInput[Body any] struct {
	ByID
	Key  string `header:"Idempotency-Key"`
	Body Body
}

type advisorEndpoint struct {
	URL     string `json:"url" doc:"Usually ends in /v1."`
	Model   string `json:"model"`
	Key     string `json:"key,omitempty" doc:"Without it the stored key stays, unless the URL changes."`
	DropKey bool   `json:"drop_key,omitempty" doc:"Remove the stored key."`
}

func (s *server) advice() {
	answer(s, endpoint("GET /findings/{id}/advice/preview", "Preview asking for advice"),
		func(ctx context.Context, actor auth.Actor, in *ByID) (secondopinion.AdvisorPreview, error) {
			scanID, _ := finding.Split(in.ID)
			return s.Advisor.Preview(ctx, actor, scanID, []int64{in.ID})
		})
	answer(s, endpoint("POST /findings/{id}/advice", "Ask for advice", accepted),
		func(ctx context.Context, actor auth.Actor, in *adviceInput[*Agreed]) (apitype.Job, error) {
			consent := secondopinion.Consent{IdempotencyKey: in.Key}
			if in.Body != nil {
				consent.Digest = in.Body.Digest
			}
			scanID, _ := finding.Split(in.ID)
			batch, err := s.Advisor.Ask(ctx, actor, scanID, []int64{in.ID}, consent)
			if err != nil {
				return apitype.Job{}, err
			}
			return batch.Items[0].Job, nil
		})
	answer(s, endpoint("POST /scans/{id}/advice/preview", "Preview asking about a selection"),
		func(ctx context.Context, actor auth.Actor, in *identified[Selected]) (secondopinion.AdvisorPreview, error) {
			return s.Advisor.Preview(ctx, actor, in.ID, in.Body.FindingIDs)
		})
	answer(s, endpoint("POST /scans/{id}/advice", "Ask about a selection", accepted),
		func(ctx context.Context, actor auth.Actor, in *adviceInput[agreedSelection]) (secondopinion.Batch, error) {
			return s.Advisor.Ask(ctx, actor, in.ID, in.Body.FindingIDs, secondopinion.Consent{Digest: in.Body.Digest, IdempotencyKey: in.Key})
		})
	answer(s, endpoint("GET /advice/{id}", "Follow a request for advice"),
		func(ctx context.Context, actor auth.Actor, in *ByID) (secondopinion.Batch, error) {
			return s.Advisor.Batch(ctx, actor, in.ID)
		})
	answer(s, endpoint("POST /advice/{id}/cancel", "Cancel a request for advice"),
		func(ctx context.Context, actor auth.Actor, in *ByID) (secondopinion.Batch, error) {
			return s.Advisor.Cancel(ctx, actor, in.ID)
		})
	s.advisorSettings()
}

func (s *server) advisorSettings() {
	answer(s, endpoint("GET /advisor", "Get the Advisor's endpoint"),
		func(ctx context.Context, actor auth.Actor, _ *struct{}) (secondopinion.Status, error) {
			return s.Advisor.Status(ctx, actor)
		})
	answer(s, endpoint("PUT /advisor", "Set the Advisor's endpoint"),
		func(ctx context.Context, actor auth.Actor, in *struct{ Body advisorEndpoint }) (secondopinion.Status, error) {
			destination := secondopinion.Destination{URL: in.Body.URL, Model: in.Body.Model}
			return s.Advisor.Set(ctx, actor, secondopinion.Endpoint{Destination: destination, Key: in.Body.Key}, in.Body.DropKey)
		})
	perform(s, endpoint("DELETE /advisor", "Turn the Advisor off"),
		func(ctx context.Context, actor auth.Actor, _ *struct{}) error {
			_, err := s.Advisor.TurnOff(ctx, actor)
			return err
		})
	answer(s, endpoint("POST /advisor/test", "Test the Advisor's endpoint"),
		func(ctx context.Context, actor auth.Actor, _ *struct{}) (secondopinion.Trial, error) {
			ctx, cancel := s.untilStopping(ctx)
			defer cancel()
			return s.Advisor.Test(ctx, actor)
		})
}
