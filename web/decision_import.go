package web

import (
	"io"
	"mime/multipart"
	"net/http"

	"github.com/a-h/templ"
	"github.com/go-json-experiment/json"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/decisionimport"
	"vaglio/internal/service/review"
	"vaglio/views"
	"vaglio/views/workbench"
)

// confirmedImport travels in the preview's form, so that the server keeps no file and decides just what was shown.
// A reviewer who edits it gains nothing: it holds only decisions that they may make.
type confirmedImport struct {
	Revision    int64
	Assignments []review.Assignment
}

func (s *server) decisionImportRoutes(r routes) {
	r.get("/scans/{id}/import", s.importDecisions)
	r.upload("/scans/{id}/import", s.importDecisions)
}

// importDecisions shows the form. The form's one field is then a file to preview, or the plan that was confirmed.
func (s *server) importDecisions(w http.ResponseWriter, r *http.Request) error {
	head, err := s.scanHead(r, pathID(r))
	if err == nil {
		err = head.Actor.Require(head.Scan.ProjectID, auth.Reviewer)
	}
	if err != nil {
		return err
	}
	if r.Method == http.MethodGet {
		return s.show(w, r, workbench.ImportDecisions(head, nil))
	}
	r.Body = http.MaxBytesReader(w, r.Body, decisionimport.MaxBytes+maxFormBytes)
	part, err := firstPart(r)
	switch {
	case err != nil:
	case part.FormName() == "plan":
		err = s.confirmImport(w, r, part)
	default:
		err = s.previewImport(w, r, head, part)
	}
	if err == nil {
		return nil
	}
	_, _ = io.CopyN(io.Discard, r.Body, maxDrainBytes)
	return s.refuse(w, r, err, func(problem *fault.Error) templ.Component { return workbench.ImportDecisions(head, problem) })
}

func firstPart(r *http.Request) (*multipart.Part, error) {
	parts, err := r.MultipartReader()
	if err != nil {
		return nil, fault.InvalidRequest.New("The form is sent as multipart/form-data.")
	}
	part, err := parts.NextPart()
	if err != nil {
		return nil, errBrokenForm
	}
	return part, nil
}

func (s *server) previewImport(w http.ResponseWriter, r *http.Request, head workbench.Head, file io.Reader) error {
	plan, err := s.DecisionImporter().Preview(r.Context(), head.Actor, head.Scan.ID, file)
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(confirmedImport{plan.Revision, plan.Assignments})
	if err != nil {
		return err
	}
	return s.show(w, r, workbench.ImportPreview(head, plan.DecisionImport, string(encoded)))
}

func (s *server) confirmImport(w http.ResponseWriter, r *http.Request, field io.Reader) error {
	var confirmed confirmedImport
	if json.UnmarshalRead(field, &confirmed) != nil {
		return errBrokenForm
	}
	applied, err := s.Review.DecideUndecided(r.Context(), actorOf(r), pathID(r), confirmed.Revision, confirmed.Assignments)
	if err != nil {
		return err
	}
	return s.done(w, r, views.ScanURL(pathID(r)), "Imported decisions for "+views.Count(applied.Applied, "finding")+".")
}
