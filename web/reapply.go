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
		preview, err = s.Review.Preview(r.Context(), head.Actor, head.Scan.ID)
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
		return s.done(w, r, views.ScanURL(pathID(r)), "Reapplied earlier decisions to "+views.Count(applied.Applied, "finding")+".")
	}
	page, err := s.reapplyPreview(r)
	if err != nil {
		return err
	}
	return s.refuse(w, r, refusal, page)
}
