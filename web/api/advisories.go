package api

import (
	"context"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/advisory"
	"vaglio/internal/service/auth"
)

// Keyed is a part of the input of an endpoint that accepts a job.
type Keyed struct {
	Key string `header:"Idempotency-Key" doc:"Makes a repeat of the same request return the same job."`
}

type advisoryJobInput struct {
	Keyed
	Confirm string `query:"confirm" maxLength:"64" doc:"Activates data that was refused as older or smaller than the active data. The refused job has the code in progress.regression.confirmation."`
}

func (in *advisoryJobInput) options() advisory.Options {
	return advisory.Options{Key: in.Key, Confirm: in.Confirm}
}

type rollbackInput struct {
	Body *struct {
		From int64 `json:"from,omitempty" doc:"The generation that is active. With it, a repeated request is refused instead of undoing the first."`
	}
}

func (s *server) advisories() {
	answer(s, endpoint("GET /advisories", "Describe the advisory data"),
		func(ctx context.Context, actor auth.Actor, _ *struct{}) (advisory.Status, error) {
			return s.Advisories.Status(ctx, actor)
		})
	answer(s, endpoint("POST /advisories/update", "Update the advisory data", accepted),
		func(ctx context.Context, actor auth.Actor, in *advisoryJobInput) (advisory.Job, error) {
			return s.Advisories.Update(ctx, actor, in.options())
		})
	answer(s, endpoint("POST /advisories/import", "Import advisory data", accepted, takesExport),
		func(ctx context.Context, actor auth.Actor, in *advisoryJobInput) (advisory.Job, error) {
			call := callOf(ctx)
			if strings.HasPrefix(call.contentType, "multipart/") {
				return advisory.Job{}, fault.InvalidRequest.New("Send the zip itself as the body (curl --data-binary @all.zip), not a form.")
			}
			return s.Advisories.Import(ctx, actor, in.options(), advisory.Export{Content: call.request.Body, Size: call.request.ContentLength})
		})
	answer(s, endpoint("POST /advisories/rollback", "Roll the advisory data back"),
		func(ctx context.Context, actor auth.Actor, in *rollbackInput) (advisory.Status, error) {
			if in.Body == nil {
				return s.Advisories.Rollback(ctx, actor, 0)
			}
			return s.Advisories.Rollback(ctx, actor, in.Body.From)
		})
}

func takesExport(operation *huma.Operation) {
	operation.RequestBody = &huma.RequestBody{
		Description: "One of OSV's all.zip files.",
		Content:     map[string]*huma.MediaType{"application/zip": {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}},
	}
}
