package scanner

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/fault"
	"vaglio/internal/scanner/protocol"
)

const maxRequestBytes = 1 << 20

// Handler serves the protocol.
func (s *Scanner) Handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /v1/health":                  s.serveHealth,
		"PUT /v1/packs/{digest}":          func(_ http.ResponseWriter, r *http.Request) error { return s.packs.add(r.PathValue("digest"), r.Body) },
		"PUT /v1/runs/{run}":              s.serveStart,
		"GET /v1/runs/{run}":              s.serveStatus,
		"PUT /v1/runs/{run}/input":        s.onRun(serveInput),
		"PUT /v1/runs/{run}/advisories":   s.onRun(s.serveAdvisories),
		"GET /v1/runs/{run}/manifest":     s.onRun(s.serveManifest),
		"GET /v1/runs/{run}/page":         s.onRun(s.servePage),
		"GET /v1/runs/{run}/sbom":         s.onRun(serveSBOM),
		"POST /v1/runs/{run}/acknowledge": s.onRun(func(c call) error { return c.run.acknowledge(c.id) }),
		"POST /v1/runs/{run}/discard":     s.onRun(s.serveDiscard),
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			var err error = fault.Unauthenticated.New("The scanner refused the worker's --scanner-token.")
			if s.options.Token == "" || hmac.Equal([]byte(r.Header.Get("Authorization")), []byte("Bearer "+strings.TrimSpace(s.options.Token))) {
				err = handle(w, r)
			}
			if err != nil {
				s.refuse(w, err)
			}
		})
	}
	return mux
}

func (s *Scanner) refuse(w http.ResponseWriter, err error) {
	refusal, coded := errors.AsType[*fault.Error](err)
	if !coded {
		s.options.Log.Warn("request failed", "error", err)
		refusal = fault.Unavailable.New("The scanner could not answer. Its log has the cause.")
	}
	w.WriteHeader(refusal.Code.Kind().Status())
	_ = json.MarshalWrite(w, refusal)
}

// call is a request about the run that it names by id and request digest.
type call struct {
	w   http.ResponseWriter
	r   *http.Request
	run *run
	id  protocol.Identity
}

func (s *Scanner) onRun(handle func(call) error) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		query := r.URL.Query()
		id := protocol.Identity{Run: r.PathValue("run"), Request: query.Get("request"), Result: query.Get("result")}
		found, err := s.find(id.Run)
		if err != nil {
			return err
		}
		if found.identity.Request != id.Request {
			return errOtherRequest()
		}
		return handle(call{w, r, found, id})
	}
}

func decode(r *http.Request, into any) error {
	if err := json.UnmarshalRead(io.LimitReader(r.Body, maxRequestBytes), into, json.RejectUnknownMembers(true)); err != nil {
		return fault.InvalidRequest.New("The scanner cannot read the worker's request; run the same version of both. %w", err)
	}
	return nil
}

func (s *Scanner) serveHealth(w http.ResponseWriter, _ *http.Request) error {
	return json.MarshalWrite(w, s.Health())
}

func (s *Scanner) serveStart(w http.ResponseWriter, r *http.Request) error {
	var request protocol.Request
	if err := decode(r, &request); err != nil {
		return err
	}
	started, err := s.start(r.PathValue("run"), request)
	if err != nil {
		return err
	}
	return json.MarshalWrite(w, started.await(r.Context(), -1))
}

func (s *Scanner) serveStatus(w http.ResponseWriter, r *http.Request) error {
	found, err := s.find(r.PathValue("run"))
	if err != nil {
		return err
	}
	found.follow()
	after, _ := strconv.Atoi(r.FormValue("after"))
	ctx, cancel := context.WithTimeout(r.Context(), protocol.PollTime)
	defer cancel()
	return json.MarshalWrite(w, found.await(ctx, after))
}

func serveInput(c call) error {
	return c.run.receive(c.r.Body, func() { _ = http.NewResponseController(c.w).SetReadDeadline(time.Now()) })
}

func (s *Scanner) serveAdvisories(c call) error {
	var generation protocol.Generation
	if err := decode(c.r, &generation); err != nil {
		return err
	}
	missing := s.packs.missing(generation)
	if len(missing) == 0 {
		c.run.update(func(status *protocol.Status) {
			// A run uses one generation: the first that it is given.
			if status.State == protocol.AwaitingAdvisories {
				status.State = protocol.Working
				c.run.generation <- generation
			}
		})
	}
	return json.MarshalWrite(c.w, missing)
}

func (s *Scanner) serveManifest(c call) error {
	sealed, expiresAt, err := c.run.sealed(c.id)
	if err != nil {
		return err
	}
	return json.MarshalWrite(c.w, protocol.Offer{Manifest: sealed.manifest, Cursor: s.cursor(c.id, sealed, 0), ExpiresAt: expiresAt})
}

func (s *Scanner) servePage(c call) error {
	sealed, _, err := c.run.sealed(c.id)
	if err != nil {
		return err
	}
	cursor := c.r.FormValue("cursor")
	position, _, _ := strings.Cut(cursor, ".")
	n, err := strconv.ParseUint(position, 10, 31)
	if err != nil || !hmac.Equal([]byte(cursor), []byte(s.cursor(c.id, sealed, int(n)))) {
		return fault.CursorInvalid.New("The cursor is not one that this scanner gave out for this result.")
	}
	found := sealed.pages[n]
	header, err := json.Marshal(protocol.Page{
		Identity: c.id, Cursor: cursor, Next: s.cursor(c.id, sealed, int(n)+1),
		First: found.first, Count: found.count, Bytes: found.place.size, Digest: found.digest,
	})
	if err != nil {
		return err
	}
	c.w.Header().Set(protocol.PageHeader, string(header))
	return send(c.w, sealed, found.place)
}

// cursor leads to the nth page of exactly this result in this process, or is empty past the last.
func (s *Scanner) cursor(id protocol.Identity, sealed *result, n int) string {
	if n >= len(sealed.pages) {
		return ""
	}
	mac := hmac.New(sha256.New, s.cursorSecret)
	fmt.Fprintf(mac, "%q %q %q %d", id.Run, id.Request, id.Result, n)
	return fmt.Sprintf("%d.%x", n, mac.Sum(nil))
}

func serveSBOM(c call) error {
	sealed, _, err := c.run.sealed(c.id)
	if err != nil {
		return err
	}
	return send(c.w, sealed, sealed.sbom)
}

// send states the length first, so that a reply which breaks off cannot pass for a whole one.
func send(w http.ResponseWriter, sealed *result, place extent) error {
	w.Header().Set("Content-Length", strconv.Itoa(place.size))
	section := io.NewSectionReader(sealed.file.file, place.offset, int64(place.size))
	if _, err := io.CopyBuffer(struct{ io.Writer }{w}, section, make([]byte, min(place.size+1, 256<<10))); err != nil {
		panic(http.ErrAbortHandler)
	}
	return nil
}

// serveDiscard takes no result digest to mean whatever came of the request.
func (s *Scanner) serveDiscard(c call) error {
	if c.id.Result != "" && c.id != c.run.await(c.r.Context(), -1).Identity {
		return errOtherRequest()
	}
	s.drop(c.run)
	return nil
}
