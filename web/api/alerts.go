package api

import (
	"context"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/service/alert"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/dossier"
	"vaglio/internal/service/export"
	"vaglio/internal/service/review"
)

type alertsInput struct {
	Limited
	Sorted
	Cursor string `query:"cursor"`
}

type alertGroupsInput struct {
	Limited
	By     string `query:"by" required:"true" enum:"project,rule,package"`
	Offset int    `query:"offset" minimum:"0"`
}

type alertExportInput struct {
	Format string `query:"format" enum:"jsonl,csv" default:"jsonl"`
}

type overviewInput struct {
	Project string `query:"project" doc:"All that you may see unless given."`
}

type dossierInput struct {
	ByName
	Release string `query:"release" required:"true"`
}

type alertDecision struct {
	Choice
	ExpectedRevision int32 `json:"expected_revision" doc:"The alert's revision."`
}

type alertsDecision struct {
	Key  string `header:"Idempotency-Key" doc:"With the same key and body, a repeat gets the first answer."`
	Body struct {
		Choice
		Alerts          []review.Expected `json:"alerts" minItems:"1"`
		LeaveOutChanged bool              `json:"leave_out_changed,omitempty" doc:"Decide the others if some have changed, instead of refusing all."`
	}
}

type handover struct {
	ExpectedRevision int32     `json:"expected_revision" doc:"The alert's revision."`
	Owner            clearable `json:"owner,omitempty" doc:"A member's name, or null for nobody."`
	DueAt            clearable `json:"due_at,omitempty" doc:"An RFC 3339 time, or null for the one that the project's fix_days give."`
	TicketURL        clearable `json:"ticket_url,omitempty" doc:"An http(s) URL, or null for none."`
}

type comment struct {
	Text string `json:"text"`
}

// clearable is an optional text in which null and "" both ask for its removal. It is nil if it was left out.
type clearable struct{ text *string }

func (c *clearable) UnmarshalJSON(data []byte) error {
	c.text = new("")
	return json.Unmarshal(data, c.text)
}

func (clearable) Schema(registry huma.Registry) *huma.Schema {
	schema := registry.Schema(reflect.TypeFor[string](), false, "")
	schema.Nullable = true
	return schema
}

func alertsFiltered(operation *huma.Operation) {
	for _, p := range alert.Parameters {
		if p.Choices != nil {
			p.Meaning += " Its values are " + strings.Join(p.Choices, ", ") + "."
		}
		operation.Parameters = append(operation.Parameters, &huma.Param{Name: p.Key, In: "query", Description: p.Meaning, Schema: &huma.Schema{Type: huma.TypeString}})
	}
}

// withAlertFilter gives an endpoint the filter in its query string.
func withAlertFilter[In, Out any](run func(context.Context, auth.Actor, alert.Filter, *In) (Out, error)) func(context.Context, auth.Actor, *In) (Out, error) {
	return func(ctx context.Context, actor auth.Actor, in *In) (out Out, err error) {
		filter, err := alert.ParseFilter(callOf(ctx).query)
		if err != nil {
			return out, err
		}
		return run(ctx, actor, filter, in)
	}
}

func (s *server) alerts() {
	answer(s, endpoint("GET /alerts", "List alerts", alertsFiltered),
		withAlertFilter(func(ctx context.Context, actor auth.Actor, filter alert.Filter, in *alertsInput) (apitype.AlertPage, error) {
			page, err := s.Alerts.List(ctx, actor, alert.Query{Filter: filter, Sort: in.Sort, Cursor: in.Cursor, Limit: in.Limit})
			return page.AlertPage, err
		}))
	answer(s, endpoint("GET /alerts/groups", "Group alerts", alertsFiltered),
		withAlertFilter(func(ctx context.Context, actor auth.Actor, filter alert.Filter, in *alertGroupsInput) (alertGroups, error) {
			page, err := s.Alerts.Groups(ctx, actor, filter, in.By, in.Offset, in.Limit)
			groups := alertGroups{Total: page.Total}
			for _, group := range page.Items {
				groups.Items = append(groups.Items, alertGroup(group))
			}
			return groups, err
		}))
	send(s, endpoint("GET /alerts/export", "Export alerts", alertsFiltered), []string{apitype.JSONL, "text/csv"}, s.exportAlerts)
	answer(s, endpoint("GET /alerts/{id}", "Get an alert"),
		func(ctx context.Context, actor auth.Actor, in *ByID) (apitype.AlertDetail, error) {
			return s.Alerts.Get(ctx, actor, in.ID)
		})
	answer(s, endpoint("PATCH /alerts/{id}", "Hand an alert over"), s.handOver)
	perform(s, endpoint("POST /alerts/{id}/comments", "Comment on an alert"),
		func(ctx context.Context, actor auth.Actor, in *identified[comment]) error {
			return s.Alerts.Comment(ctx, actor, in.ID, in.Body.Text)
		})
	s.alertDecisions()
	answer(s, endpoint("GET /overview", "Get the overview's figures"),
		func(ctx context.Context, actor auth.Actor, in *overviewInput) (alert.Overview, error) {
			return s.Alerts.Overview(ctx, actor, in.Project)
		})
	send(s, endpoint("GET /projects/{name}/releases/evidence", "Download a release's evidence"), []string{dossier.ContentType},
		func(ctx context.Context, actor auth.Actor, in *dossierInput) error {
			file, err := s.Dossiers.Open(ctx, actor, in.Name, in.Release)
			if err != nil {
				return err
			}
			return file.Write(ctx, callOf(ctx).attach(file.Name, file.ContentType))
		})
}

// The OpenAPI document names schemas after their types, so these need names that findings' groups do not have.
type (
	alertGroup  alert.Group
	alertGroups struct {
		Items []alertGroup `json:"items"`
		Total int          `json:"total"`
	}
)

func (s *server) alertDecisions() {
	answer(s, endpoint("POST /alerts/{id}/decision", "Decide on an alert"),
		func(ctx context.Context, actor auth.Actor, in *identified[alertDecision]) (apitype.Alert, error) {
			return s.Alerts.Decide(ctx, actor, in.ID, in.Body.ExpectedRevision, review.Choice(in.Body.Choice))
		})
	answer(s, endpoint("POST /alerts/decisions", "Decide on several alerts"),
		func(ctx context.Context, actor auth.Actor, in *alertsDecision) (apitype.AlertDecision, error) {
			return s.Alerts.DecideAll(ctx, actor, alert.Request{Choice: review.Choice(in.Body.Choice), Alerts: in.Body.Alerts, LeaveOutChanged: in.Body.LeaveOutChanged, Key: in.Key})
		})
	answer(s, endpoint("GET /alerts/decisions", "List your recent decisions on alerts"),
		func(ctx context.Context, actor auth.Actor, _ *struct{}) (list[apitype.AlertDecision], error) {
			return listOf(s.Alerts.Recent(ctx, actor))
		})
	answer(s, endpoint("POST /alerts/decisions/{id}/undo", "Undo a decision of yours on alerts"),
		func(ctx context.Context, actor auth.Actor, in *ByID) (apitype.AlertDecision, error) {
			return s.Alerts.Undo(ctx, actor, in.ID)
		})
}

func (s *server) handOver(ctx context.Context, actor auth.Actor, in *identified[handover]) (apitype.Alert, error) {
	wanted := alert.Handover{Owner: in.Body.Owner.text, TicketURL: in.Body.TicketURL.text}
	if text := in.Body.DueAt.text; text != nil {
		due, err := time.Parse(time.RFC3339, *text)
		if err != nil && *text != "" {
			return apitype.Alert{}, fault.InvalidRequest.New("due_at is a time such as 2031-12-31T00:00:00Z, or null.")
		}
		wanted.DueAt = &due
	}
	return s.Alerts.HandOver(ctx, actor, in.ID, in.Body.ExpectedRevision, wanted)
}

func (s *server) exportAlerts(ctx context.Context, actor auth.Actor, in *alertExportInput) error {
	call := callOf(ctx)
	filter, err := alert.ParseFilter(call.query)
	if err != nil {
		return err
	}
	file, err := export.Alerts(ctx, s.Alerts, actor, filter, in.Format)
	if err != nil {
		return err
	}
	return file.Write(ctx, call.attach(file.Name, file.ContentType))
}
