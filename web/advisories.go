package web

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"time"

	"github.com/a-h/templ"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/advisory"
	"vaglio/internal/service/auth"
	"vaglio/views"
)

func (s *server) advisoryRoutes(r routes) {
	r = r.admin()
	r.get(views.AdvisoriesURL, s.advisoriesPage)
	r.get(views.AdvisoriesURL+"/events", s.advisoryEvents)
	r.post(views.AdvisoriesURL+"/update", s.updateAdvisories)
	r.upload(views.AdvisoriesURL+"/import", s.importAdvisories)
	r.post(views.AdvisoriesURL+"/rollback", s.rollBackAdvisories)
	r.post(views.AdvisoriesURL+"/jobs/{id}/cancel", s.cancelAdvisoryJob)
}

func (s *server) advisoriesPage(w http.ResponseWriter, r *http.Request) error {
	status, err := s.Advisories.Status(r.Context(), actorOf(r))
	if err != nil {
		return err
	}
	return s.show(w, r, views.Advisories(status, rand.Text(), nil))
}

func (s *server) advisoryEvents(w http.ResponseWriter, r *http.Request) error {
	return s.follow(w, r, func(ctx context.Context, actor auth.Actor, out *events) (busy bool, err error) {
		status, err := s.Advisories.Status(ctx, actor)
		if err != nil {
			return false, err
		}
		busy = status.Watching.Busy()
		for _, job := range status.Jobs {
			busy = busy || job.FinishedAt == nil
		}
		if err := out.send("data", views.AdvisoryData(status)); err != nil {
			return false, err
		}
		if err := out.send("refusal", views.AdvisoryRefusal(status.Jobs)); err != nil {
			return false, err
		}
		return busy, out.send("jobs", views.AdvisoryJobs(status.Jobs))
	})
}

// follow streams an admin's page by polling, more often while its jobs are active.
func (s *server) follow(w http.ResponseWriter, r *http.Request, look func(context.Context, auth.Actor, *events) (busy bool, err error)) error {
	return s.stream(w, r, func(ctx context.Context, out *events) error {
		for {
			actor, err := out.actor(ctx)
			if err != nil {
				return err
			}
			pause := 2 * time.Second
			if busy, err := look(ctx, actor, out); err != nil {
				return err
			} else if busy {
				pause = 400 * time.Millisecond
			}
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(pause):
			}
		}
	})
}

// afterAdvisoryAction returns to the advisory page, which shows the notice or the error.
func (s *server) afterAdvisoryAction(w http.ResponseWriter, r *http.Request, refusal error, notice string) error {
	if refusal == nil {
		return s.done(w, r, views.AdvisoriesURL, notice)
	}
	status, err := s.Advisories.Status(r.Context(), actorOf(r))
	if err != nil {
		return err
	}
	return s.refuse(w, r, refusal, func(problem *fault.Error) templ.Component { return views.Advisories(status, rand.Text(), problem) })
}

func (s *server) updateAdvisories(w http.ResponseWriter, r *http.Request) error {
	accepted, err := s.Advisories.Update(r.Context(), actorOf(r), advisory.Options{Key: r.PostForm.Get("key"), Confirm: r.PostForm.Get("confirm")})
	return s.afterAdvisoryAction(w, r, err, fmt.Sprintf("The update is job %d.", accepted.ID))
}

func (s *server) importAdvisories(w http.ResponseWriter, r *http.Request) error {
	errNoFile := fault.InvalidRequest.New("Choose one of OSV's all.zip files.")
	parts, err := r.MultipartReader()
	if err != nil {
		return s.afterAdvisoryAction(w, r, errNoFile, "")
	}
	file, err := parts.NextPart()
	if err != nil || file.FileName() == "" {
		return s.afterAdvisoryAction(w, r, errNoFile, "")
	}
	options := advisory.Options{Key: r.URL.Query().Get("key"), Confirm: r.URL.Query().Get("confirm")}
	accepted, err := s.Advisories.Import(r.Context(), actorOf(r), options, advisory.Export{Content: file})
	return s.afterAdvisoryAction(w, r, err, fmt.Sprintf("The import is job %d.", accepted.ID))
}

func (s *server) rollBackAdvisories(w http.ResponseWriter, r *http.Request) error {
	_, err := s.Advisories.Rollback(r.Context(), actorOf(r), wholeNumber(r.PostForm.Get("from")))
	return s.afterAdvisoryAction(w, r, err, "Rolled back. New scans use this data.")
}

func (s *server) cancelAdvisoryJob(w http.ResponseWriter, r *http.Request) error {
	_, err := s.Admin.Cancel(r.Context(), actorOf(r), pathID(r))
	return s.afterAdvisoryAction(w, r, err, "Asked the job to stop.")
}
