package web

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/service/admin"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/scan"
	"vaglio/internal/store/postgres"
	"vaglio/views"
)

// jobPoll is how often a job's page is refreshed. Heartbeats send no notification, and notifications can be lost.
const jobPoll = 2 * time.Second

func (s *server) jobRoutes(r routes) {
	r.get("/admin/jobs", s.jobsPage)
	r.get("/admin/jobs/{id}", s.jobPage)
	r.get("/admin/jobs/{id}/events", s.jobEvents)
	r.post("/admin/jobs/{id}/cancel", s.cancelJob)
}

func (s *server) jobsPage(w http.ResponseWriter, r *http.Request) (err error) {
	query := r.URL.Query()
	page := views.JobList{Filter: admin.JobFilter{
		Kind: query.Get("kind"), Status: query.Get("status"), Project: query.Get("project"), Before: wholeNumber(query.Get("before")), Limit: rowsPerPage + 1,
	}}
	jobs, err := s.Admin.Jobs(r.Context(), actorOf(r), page.Filter)
	if err != nil {
		return err
	}
	page.Jobs, page.Older = onePage(jobs, func(j apitype.Job) int64 { return j.ID })
	if page.Projects, err = s.Projects.List(r.Context(), actorOf(r)); err != nil {
		return err
	}
	return s.show(w, r, views.Jobs(page))
}

func (s *server) jobData(ctx context.Context, actor auth.Actor, id int64, key string) (page views.JobData, err error) {
	if err := actor.RequireAdmin(); err != nil {
		return page, err
	}
	page.Key = key
	if page.Job, err = s.Admin.Job(ctx, actor, id); err == nil && page.Job.Kind == scan.JobKind {
		page.Scan, err = s.Scans.Get(ctx, actor, page.Job.ScanID)
	}
	if err != nil || page.Job.FinishedAt != nil {
		return page, err
	}
	workers, err := s.Admin.Workers(ctx, actor)
	page.NoWorker = len(workers) == 0
	return page, err
}

func (s *server) jobPage(w http.ResponseWriter, r *http.Request) error {
	page, err := s.jobData(r.Context(), actorOf(r), pathID(r), rand.Text())
	if err != nil {
		return err
	}
	return s.show(w, r, views.Job(page))
}

func (s *server) jobEvents(w http.ResponseWriter, r *http.Request) error {
	id, key := pathID(r), rand.Text()
	changed, release := s.Notifier.Subscribe(postgres.Topic("job", id))
	defer release()
	return s.stream(w, r, func(ctx context.Context, out *events) error {
		for {
			actor, err := out.actor(ctx)
			if err != nil {
				return err
			}
			page, err := s.jobData(ctx, actor, id, key)
			if err != nil {
				return err
			}
			// The buttons are a fragment of their own, so that progress does not replace them under the pointer.
			if err := errors.Join(out.send("head", views.JobHead(page)), out.send("body", views.JobBody(page))); err != nil {
				return err
			}
			if page.Job.FinishedAt != nil {
				return out.sendText("finished", page.Job.Status)
			}
			select {
			case <-changed:
			case <-time.After(jobPoll):
			case <-ctx.Done():
				return nil
			}
		}
	})
}

func (s *server) cancelJob(w http.ResponseWriter, r *http.Request) error {
	job, err := s.Admin.Cancel(r.Context(), actorOf(r), pathID(r))
	if err != nil {
		return err
	}
	return s.done(w, r, views.JobURL(job.ID), "Asked the job to stop.")
}
