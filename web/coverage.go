package web

import (
	"net/http"

	"github.com/a-h/templ"

	"vaglio/internal/model/fault"
	"vaglio/views"
	"vaglio/views/workbench"
)

func (s *server) coverageView(r *http.Request) (head workbench.Head, gaps workbench.Gaps, err error) {
	if head, err = s.scanHead(r, pathID(r)); err == nil {
		gaps.Accepted, err = s.Gaps.List(r.Context(), head.Actor, head.Project.Name)
	}
	return head, gaps, err
}

func (s *server) coveragePage(w http.ResponseWriter, r *http.Request) error {
	head, gaps, err := s.coverageView(r)
	if err != nil {
		return err
	}
	return s.show(w, r, workbench.Coverage(head, gaps))
}

func (s *server) acceptGaps(w http.ResponseWriter, r *http.Request) error {
	return s.changeGaps(w, r, "Accepted for later scans. Scan again to get a verdict.", func(head workbench.Head) error {
		_, err := s.Gaps.Accept(r.Context(), head.Actor, head.Project.Name, r.PostForm["gap"], r.PostForm.Get("reason"))
		return err
	})
}

func (s *server) withdrawGap(w http.ResponseWriter, r *http.Request) error {
	return s.changeGaps(w, r, "Taken back. The gap makes later scans partial again.", func(head workbench.Head) error {
		return s.Gaps.Withdraw(r.Context(), head.Actor, head.Project.Name, r.PostForm.Get("gap"))
	})
}

// changeGaps returns to the Coverage tab, which shows the notice, or the refusal with what was typed.
func (s *server) changeGaps(w http.ResponseWriter, r *http.Request, notice string, change func(workbench.Head) error) error {
	head, gaps, err := s.coverageView(r)
	if err != nil {
		return err
	}
	if err := change(head); err != nil {
		return s.refuse(w, r, err, func(problem *fault.Error) templ.Component {
			gaps.Typed, gaps.Problem = r.PostForm, problem
			return workbench.Coverage(head, gaps)
		})
	}
	return s.done(w, r, views.ScanURL(head.Scan.ID)+"/coverage", notice)
}
