package web

import (
	"net/http"

	"github.com/a-h/templ"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/views"
	"vaglio/views/workbench"
)

// deletion is a confirmation page that asks for a reason, and the action that it confirms.
type deletion struct {
	head         workbench.Head
	form         func(reason string, problem *fault.Error) templ.Component
	act          func(revision int64, reason string) error
	then, notice string
}

func (s *server) confirmDeletion(w http.ResponseWriter, r *http.Request, d deletion) error {
	if err := d.head.Actor.Require(d.head.Project.ID, auth.Maintainer); err != nil {
		return err
	}
	if r.Method != http.MethodPost {
		return s.show(w, r, d.form("", nil))
	}
	reason := r.PostForm.Get("reason")
	if err := d.act(wholeNumber(r.PostForm.Get("revision")), reason); err != nil {
		return s.refuse(w, r, err, func(problem *fault.Error) templ.Component { return d.form(reason, problem) })
	}
	return s.done(w, r, d.then, d.notice)
}

func (s *server) deleteScan(w http.ResponseWriter, r *http.Request) error {
	head, err := s.scanHead(r, pathID(r))
	if err != nil {
		return err
	}
	baselineOf, err := s.Scans.BaselineUses(r.Context(), head.Scan)
	if err != nil {
		return err
	}
	return s.confirmDeletion(w, r, deletion{
		head: head, then: views.ProjectURL(head.Scan.Project), notice: "Deleted the scan.",
		form: func(reason string, problem *fault.Error) templ.Component {
			return workbench.DeleteScan(head, baselineOf, reason, problem)
		},
		act: func(revision int64, reason string) error {
			return s.Scans.Delete(r.Context(), head.Actor, head.Scan.ID, revision, reason)
		},
	})
}

func (s *server) deleteFinding(w http.ResponseWriter, r *http.Request) error {
	b, err := s.findingAlone(r)
	if err != nil {
		return err
	}
	return s.confirmDeletion(w, r, deletion{
		head: b.Head, then: views.ScanURL(b.Scan.ID), notice: "Deleted the finding.",
		form: func(reason string, problem *fault.Error) templ.Component {
			return workbench.DeleteFinding(b.Head, b.Open.Finding, reason, problem)
		},
		act: func(revision int64, reason string) error {
			return s.Review.Delete(r.Context(), b.Actor, review.Expected{ID: b.Open.ID, Revision: int32(revision)}, reason)
		},
	})
}
