// Package advisortest is a loopback server that speaks OpenAI's chat protocol and says what a test tells it to.
package advisortest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Model is the name to ask for.
const Model = "test-model"

// Request is what the server received.
type Request struct {
	Authorization string `json:"-"`
	Model         string `json:"model"`
	Messages      []struct{ Role, Content string }
	Format        struct {
		Type   string
		Schema struct {
			Strict bool
			Schema struct{ Required []string }
		} `json:"json_schema"`
	} `json:"response_format"`
}

// Server answers with the replies that it was given, in turn, and then repeats the last.
type Server struct {
	// URL ends in /v1.
	URL string

	t        testing.TB
	mutex    sync.Mutex
	replies  []http.HandlerFunc
	requests []Request
}

// Start starts a server that lasts until the test ends.
func Start(t testing.TB, replies ...http.HandlerFunc) *Server {
	s := &Server{t: t, replies: replies}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/chat/completions", s.serve)
	server := httptest.NewServer(routes)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL + "/v1"
	return s
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	request := Request{Authorization: r.Header.Get("Authorization")}
	body, _ := io.ReadAll(r.Body)
	if err := json.Unmarshal(body, &request); err != nil {
		Fail(http.StatusBadRequest, "invalid_request", err.Error())(w, r)
		return
	}
	s.mutex.Lock()
	reply := s.replies[0]
	if s.requests = append(s.requests, request); len(s.replies) > 1 {
		s.replies = s.replies[1:]
	}
	s.mutex.Unlock()
	reply(w, r)
}

// Reply replaces the replies to come.
func (s *Server) Reply(replies ...http.HandlerFunc) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.replies = replies
}

// Requests returns all that have arrived.
func (s *Server) Requests() []Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.requests)
}

// Await returns once that many requests have arrived.
func (s *Server) Await(count int) {
	s.t.Helper()
	for until := time.Now().Add(time.Minute); len(s.Requests()) < count; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(until) {
			s.t.Fatalf("the endpoint got %d requests, not %d", len(s.Requests()), count)
		}
	}
}

// Unreachable returns a URL that refuses connections. Its port stays bound, so that no other server can come to listen there.
func Unreachable(t testing.TB) string {
	t.Helper()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Close(socket) })
	if err := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		t.Fatal(err)
	}
	bound, err := syscall.Getsockname(socket)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("http://127.0.0.1:%d/v1", bound.(*syscall.SockaddrInet4).Port)
}
