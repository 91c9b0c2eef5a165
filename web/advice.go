package web

import (
	"cmp"
	"crypto/rand"
	"net/http"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/secondopinion"
	"vaglio/views/advice"
)

func (s *server) adviceRoutes(r routes) {
	r.get("/findings/{id}/advice", s.advicePanel)
	r.get("/findings/{id}/advice/preview", s.advicePanelPreview)
	r.post("/findings/{id}/advice", s.askAboutFinding)
	r.post("/findings/{id}/advice/cancel", s.cancelAdvice)

	r.post("/scans/{id}/advice/selection", s.selectForAdvice)
	r.get("/scans/{id}/advice", s.advicePreviewPage)
	r.post("/scans/{id}/advice", s.askAboutSelection)
	r.get("/advice/{id}", s.adviceBatch)
	r.post("/advice/{id}/cancel", s.cancelAdviceBatch)
}

// advicePanel renders the Advisor's panel. The panel's forms also answer with it.
func (s *server) advicePanel(w http.ResponseWriter, r *http.Request) error {
	detail, err := s.Review.Get(r.Context(), actorOf(r), pathID(r))
	if err != nil {
		return err
	}
	if !fromHTMX(r) {
		return redirect(w, r, advice.FindingURL(detail.ID))
	}
	standing, err := s.Advisor.PanelState(r.Context(), actorOf(r), detail)
	if err != nil {
		return err
	}
	if latest := standing.Latest; latest != nil && unchangedSincePoll(w, r, *latest) {
		return nil
	}
	return s.show(w, r, advice.Panel(standing))
}

// unchangedSincePoll answers a poll with "no content" if its jobs have not changed, and reports whether it did.
// Leaving the page alone keeps its focus and selected text.
func unchangedSincePoll(w http.ResponseWriter, r *http.Request, items ...secondopinion.Inquiry) bool {
	seen := r.URL.Query().Get("seen") == advice.Version(items...)
	if seen {
		w.WriteHeader(http.StatusNoContent)
	}
	return seen
}

func (s *server) advicePanelPreview(w http.ResponseWriter, r *http.Request) error {
	return s.showPanelPreview(w, r, nil)
}

func (s *server) showPanelPreview(w http.ResponseWriter, r *http.Request, problem *fault.Error) error {
	scanID, _ := finding.Split(pathID(r))
	consent, status, err := s.consentForm(r, scanID, []int64{pathID(r)}, problem)
	if err != nil {
		return err
	}
	return s.render(w, r, status, advice.PanelPreview(consent))
}

func (s *server) consentForm(r *http.Request, scanID int64, findingIDs []int64, problem *fault.Error) (_ advice.Consent, status int, _ error) {
	if status = http.StatusOK; problem != nil {
		status = problem.Code.Kind().Status()
	}
	preview, err := s.Advisor.Preview(r.Context(), actorOf(r), scanID, findingIDs)
	return advice.Consent{AdvisorPreview: preview, Key: rand.Text(), Problem: problem}, status, err
}

// consentOf reads what the reviewer agreed to. An empty digest would skip the comparison with the preview, so it never
// returns one.
func consentOf(r *http.Request) secondopinion.Consent {
	return secondopinion.Consent{Digest: cmp.Or(r.PostForm.Get("digest"), "none"), IdempotencyKey: r.PostForm.Get("key")}
}

func (s *server) askAboutFinding(w http.ResponseWriter, r *http.Request) error {
	scanID, _ := finding.Split(pathID(r))
	_, err := s.Advisor.Ask(r.Context(), actorOf(r), scanID, []int64{pathID(r)}, consentOf(r))
	if fault.Is(err, fault.AdvisorChanged) {
		return s.showPanelPreview(w, r, fault.From(err))
	} else if err != nil {
		return err
	}
	return s.advicePanel(w, r)
}

// cancelAdvice cancels a question. If the model has already answered, it shows the answer.
func (s *server) cancelAdvice(w http.ResponseWriter, r *http.Request) error {
	if _, err := s.Admin.Cancel(r.Context(), actorOf(r), wholeNumber(r.PostForm.Get("job"))); err != nil && !fault.Is(err, fault.CancelRefused) {
		return err
	}
	return s.advicePanel(w, r)
}
