package api

import (
	"context"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/alert"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
)

type alertsInput struct {
	Limited
	Project    string             `query:"project"`
	Status     string             `query:"status" enum:"open,resolved,closed" doc:"open unless given."`
	States     []finding.State    `query:"state" enum:"open,needs_review,gate_exempt,accepted_risk,ignore,false_positive,fixed"`
	Severities []finding.Severity `query:"severity" enum:"critical,high,medium,low,info"`
	Text       string             `query:"q" doc:"Looked for in the rule, the path, the package and the advisory's ids."`
	Cursor     string             `query:"cursor"`
}

type alertDecision struct {
	Choice
	ExpectedRevision int32 `json:"expected_revision" doc:"The alert's revision."`
}

func (s *server) alerts() {
	answer(s, endpoint("GET /alerts", "List alerts"),
		func(ctx context.Context, actor auth.Actor, in *alertsInput) (apitype.AlertPage, error) {
			return s.Alerts.List(ctx, actor, alert.Query{
				Project: in.Project, Status: in.Status, States: in.States, Severities: in.Severities, Text: in.Text, Cursor: in.Cursor, Limit: in.Limit,
			})
		})
	answer(s, endpoint("GET /alerts/{id}", "Get an alert"),
		func(ctx context.Context, actor auth.Actor, in *ByID) (apitype.AlertDetail, error) {
			return s.Alerts.Get(ctx, actor, in.ID)
		})
	answer(s, endpoint("POST /alerts/{id}/decision", "Decide on an alert"),
		func(ctx context.Context, actor auth.Actor, in *identified[alertDecision]) (apitype.Alert, error) {
			return s.Alerts.Decide(ctx, actor, in.ID, in.Body.ExpectedRevision, review.Choice(in.Body.Choice))
		})
}
