package api

import (
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-chi/chi/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/safetext"
	"vaglio/internal/service/access"
)

const (
	problemType        = "application/problem+json"
	maxValidationBytes = 1000
)

// problem is an RFC 9457 problem document.
type problem struct {
	Type             string     `json:"type"`
	Title            string     `json:"title"`
	Status           int        `json:"status"`
	Code             fault.Code `json:"code" doc:"Names the cause. Programs may compare it."`
	Detail           string     `json:"detail"`
	Revision         *int64     `json:"revision,omitempty" doc:"The current revision, in revision_conflict and collection_changed."`
	FindingsRevision *int64     `json:"findings_revision,omitempty" doc:"The same, in collection_changed."`
}

func (p *problem) Error() string             { return p.Detail }
func (p *problem) GetStatus() int            { return p.Status }
func (p *problem) ContentType(string) string { return problemType }

func problemOf(coded *fault.Error) *problem {
	status := coded.Code.Kind().Status()
	p := &problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Code: coded.Code, Detail: coded.Detail}
	if coded.Code == fault.CollectionChanged {
		p.Revision, p.FindingsRevision = &coded.Revision, &coded.Revision
	} else if coded.Revision != 0 {
		p.Revision = &coded.Revision
	}
	return p
}

// explain turns any error into what the client may know of it, and logs the rest.
func (s *server) explain(r *http.Request, err error) *problem {
	coded := access.Describe(err)
	if fault.NeedsOperator(err) {
		s.logFailure(r, err)
	}
	if _, down := errors.AsType[*pgconn.ConnectError](err); down {
		coded = fault.Unavailable.New("The server cannot reach its database. Try again shortly.")
	}
	return problemOf(coded)
}

func (s *server) logFailure(r *http.Request, err error) {
	if r.Context().Err() == nil { // A client that left is no failure.
		s.Log.Error("an API request failed", "method", r.Method, "path", r.URL.Path, "error", err)
	}
}

// refuse answers with a problem outside of huma.
func (s *server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	s.explain(r, err).write(w)
}

// Refuse answers a request for the API that a guard in front of it turns away.
func Refuse(w http.ResponseWriter, refusal *fault.Error) { problemOf(refusal).write(w) }

func (p *problem) write(w http.ResponseWriter) {
	if p.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(p.Status)
	_ = jsonFormat.Marshal(w, p)
}

// refusalByHuma describes a request that failed huma's validation. It quotes no value, since one could be a secret.
func refusalByHuma(status int, message string, causes ...error) huma.StatusError {
	if status == http.StatusRequestEntityTooLarge {
		return problemOf(fault.RequestTooLarge.New("A JSON body has at most %d bytes.", maxBodyBytes))
	}
	var details []string
	for _, cause := range causes {
		if detail, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
			details = append(details, detail.Location+": "+detail.Message)
		}
	}
	if len(details) > 0 {
		message = strings.Join(details, "; ")
	}
	return problemOf(fault.InvalidRequest.New("The request is not valid: %s.", safetext.Fit(message, maxValidationBytes)))
}

func (s *server) noSuchEndpoint(w http.ResponseWriter, r *http.Request) {
	s.refuse(w, r, fault.NotFound.New("There is no such endpoint. /api/v1/openapi.json lists them."))
}

func (s *server) wrongMethod(router chi.Router) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var allowed []string
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
			if router.Match(chi.NewRouteContext(), method, chi.RouteContext(r.Context()).RoutePath) {
				allowed = append(allowed, method)
			}
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		s.refuse(w, r, fault.MethodNotAllowed.New("This endpoint takes %s.", strings.Join(allowed, " or ")))
	}
}
