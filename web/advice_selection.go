package web

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"vaglio/internal/model/fault"
	"vaglio/views"
	"vaglio/views/advice"
)

// findingIDs reads ids, each of which may have its revision after a space, as the workbench's selection does.
func findingIDs(values []string) []int64 {
	ids := make([]int64, len(values))
	for i, value := range values {
		id, _, _ := strings.Cut(value, " ")
		ids[i] = wholeNumber(id)
	}
	return ids
}

// selectForAdvice leads to the preview. A selection that is refused stays in the workbench, to be changed.
func (s *server) selectForAdvice(w http.ResponseWriter, r *http.Request) error {
	preview, err := s.Advisor.Preview(r.Context(), actorOf(r), pathID(r), findingIDs(r.PostForm["selected"]))
	if err != nil {
		return err
	}
	query := url.Values{"back": {r.FormValue("back")}}
	for _, item := range preview.Items {
		query.Add("finding", fmt.Sprint(item.FindingID))
	}
	return redirect(w, r, views.ScanURL(pathID(r))+"/advice?"+query.Encode())
}

func (s *server) adviceOrigin(r *http.Request, scanID int64) (advice.Origin, error) {
	found, err := s.Scans.Get(r.Context(), actorOf(r), scanID)
	return advice.Origin{Scan: found, Back: localPath(cmp.Or(r.FormValue("back"), views.ScanURL(scanID)))}, err
}

func (s *server) advicePreviewPage(w http.ResponseWriter, r *http.Request) error {
	return s.showPreviewPage(w, r, nil)
}

func (s *server) showPreviewPage(w http.ResponseWriter, r *http.Request, problem *fault.Error) error {
	origin, err := s.adviceOrigin(r, pathID(r))
	if err != nil {
		return err
	}
	consent, status, err := s.consentForm(r, pathID(r), findingIDs(r.Form["finding"]), problem)
	if err != nil {
		return err
	}
	return s.render(w, r, status, advice.PreviewPage(origin, consent))
}

func (s *server) askAboutSelection(w http.ResponseWriter, r *http.Request) error {
	batch, err := s.Advisor.Ask(r.Context(), actorOf(r), pathID(r), findingIDs(r.PostForm["finding"]), consentOf(r))
	if fault.Is(err, fault.AdvisorChanged) {
		return s.showPreviewPage(w, r, fault.From(err))
	} else if err != nil {
		return err
	}
	return redirect(w, r, views.WithQuery(advice.BatchURL(batch.ID), "back", r.PostForm.Get("back")))
}

func (s *server) adviceBatch(w http.ResponseWriter, r *http.Request) error {
	batch, err := s.Advisor.Batch(r.Context(), actorOf(r), pathID(r))
	if err != nil || unchangedSincePoll(w, r, batch.Items...) {
		return err
	}
	if fromHTMX(r) {
		return s.show(w, r, advice.BatchCard(batch))
	}
	origin, err := s.adviceOrigin(r, batch.Items[0].Job.ScanID)
	if err != nil {
		return err
	}
	return s.show(w, r, advice.BatchPage(origin, batch))
}

func (s *server) cancelAdviceBatch(w http.ResponseWriter, r *http.Request) error {
	batch, err := s.Advisor.Cancel(r.Context(), actorOf(r), pathID(r))
	if err != nil {
		return err
	}
	if fromHTMX(r) {
		return s.show(w, r, advice.BatchCard(batch))
	}
	return redirect(w, r, advice.BatchURL(batch.ID))
}
