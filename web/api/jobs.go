package api

import (
	"context"

	"vaglio/internal/model/apitype"
	"vaglio/internal/queue/roster"
	"vaglio/internal/service/admin"
	"vaglio/internal/service/auth"
)

type jobsInput struct {
	Limited
	Kind    string `query:"kind"`
	Status  string `query:"status" enum:"queued,leased,running,cancelling,completed,failed,cancelled"`
	Project string `query:"project"`
	Cursor  int64  `query:"cursor" minimum:"0"`
}

func (s *server) jobs() {
	answer(s, endpoint("GET /jobs", "List jobs"),
		func(ctx context.Context, actor auth.Actor, in *jobsInput) (paged[apitype.Job], error) {
			jobs, err := s.Admin.Jobs(ctx, actor, admin.JobFilter{Kind: in.Kind, Status: in.Status, Project: in.Project, Before: in.Cursor, Limit: in.Limit})
			return pageOf(jobs, in.Limit, func(last apitype.Job) int64 { return last.ID }), err
		})
	answer(s, endpoint("GET /jobs/{id}", "Get a job"),
		func(ctx context.Context, actor auth.Actor, in *ByID) (apitype.Job, error) {
			return s.Admin.Job(ctx, actor, in.ID)
		})
	answer(s, endpoint("POST /jobs/{id}/cancel", "Cancel a job"),
		func(ctx context.Context, actor auth.Actor, in *ByID) (apitype.Job, error) {
			return s.Admin.Cancel(ctx, actor, in.ID)
		})
	answer(s, endpoint("GET /workers", "List workers"),
		func(ctx context.Context, actor auth.Actor, _ *struct{}) (list[roster.Worker], error) {
			return listOf(s.Admin.Workers(ctx, actor))
		})
	answer(s, endpoint("GET /storage", "Show what takes the space, and what retention would free"),
		func(ctx context.Context, actor auth.Actor, in *struct {
			Days int `query:"retention_days" doc:"The age of the scans to delete. The default is 90."`
		},
		) (admin.Storage, error) {
			return s.Admin.Storage(ctx, actor, in.Days)
		})
}
