package web

import (
	"net/http"

	"github.com/a-h/templ"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/review"
	"vaglio/views"
	"vaglio/views/workbench"
)

// reapplyOffer is loaded after the workbench, because computing the preview can be slow.
func (s *server) reapplyOffer(w http.ResponseWriter, r *http.Request) error {
	preview, err := s.Review.Preview(r.Context(), actorOf(r), pathID(r))
	if err != nil {
		return err
	}
	return s.show(w, r, workbench.ReapplyOffer(pathID(r), preview.Carried))
}

func (s *server) reapplyPreview(r *http.Request) (func(*fault.Error) templ.Component, error) {
	var preview review.Preview
	head, err := s.scanHead(r, pathID(r))
	if err == nil {
		asked := r.URL.Query()
		preview, err = s.Review.PreviewFrom(r.Context(), head.Actor, head.Scan.ID, int(wholeNumber(asked.Get("group"))), int(wholeNumber(asked.Get("from"))))
	}
	return func(problem *fault.Error) templ.Component { return workbench.Reapply(head, preview, problem) }, err
}

func (s *server) reapplyPage(w http.ResponseWriter, r *http.Request) error {
	page, err := s.reapplyPreview(r)
	if err != nil {
		return err
	}
	return s.show(w, r, page(nil))
}

func (s *server) reapply(w http.ResponseWriter, r *http.Request) error {
	applied, refusal := s.Review.Reapply(r.Context(), actorOf(r), pathID(r), wholeNumber(r.PostForm.Get("revision")), r.PostForm.Get("digest"))
	if refusal == nil {
		notice := "Reapplied earlier decisions to " + views.Count(applied.Applied, "finding") + ". The Undo menu can take that back."
		if r.PostForm.Has("always") {
			notice += " " + s.reapplyAlways(r)
		}
		return s.done(w, r, views.ScanURL(pathID(r)), notice)
	}
	page, err := s.reapplyPreview(r)
	if err != nil {
		return err
	}
	return s.refuse(w, r, refusal, page)
}

// reapplyAlways turns auto_reapply on and says how that went. The decisions are reapplied either way, so a failure is no error page.
func (s *server) reapplyAlways(r *http.Request) string {
	scanned, err := s.Scans.Get(r.Context(), actorOf(r), pathID(r))
	if err == nil {
		_, err = s.Projects.TurnOnAutoReapply(r.Context(), actorOf(r), scanned.Project)
	}
	if err != nil {
		return "That was not turned on for later scans: " + s.explain(r, err).Detail
	}
	return "Later scans get them by themselves."
}
