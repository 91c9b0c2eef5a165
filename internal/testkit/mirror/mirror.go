// Package mirror is a loopback stand-in for OSV's bucket, for tests.
package mirror

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-chi/chi/v5/middleware"

	"vaglio/internal/testkit/osvtest"
)

// Mirror serves <Ecosystem>/all.zip, with entity tags.
type Mirror struct {
	URL string

	t        testing.TB
	mutex    sync.Mutex
	handlers map[string]http.HandlerFunc
	answers  []string
}

// Start returns a mirror with an export for each advisory, which lasts until the test ends.
func Start(t testing.TB, advisories ...osvtest.Advisory) *Mirror {
	m := &Mirror{t: t, handlers: map[string]http.HandlerFunc{}}
	server := httptest.NewServer(http.HandlerFunc(m.serve))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	m.URL = server.URL
	for _, advisory := range advisories {
		m.Export(advisory)
	}
	return m
}

func (m *Mirror) serve(w http.ResponseWriter, r *http.Request) {
	ecosystem := strings.TrimSuffix(r.URL.Path[1:], "/all.zip")
	m.mutex.Lock()
	handler := m.handlers[ecosystem]
	m.mutex.Unlock()
	if handler == nil {
		http.NotFound(w, r)
		return
	}
	answer := middleware.NewWrapResponseWriter(w, r.ProtoMajor)
	handler(answer, r)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.answers = append(m.answers, fmt.Sprint(ecosystem, " ", answer.Status()))
}

// Answers returns those given since the last call, such as "Go 200, PyPI 304", without the exports that it lacks.
func (m *Mirror) Answers() string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	given := strings.Join(m.answers, ", ")
	m.answers = nil
	return given
}

// Handle replaces the answer for one ecosystem. Nil takes its export away.
func (m *Mirror) Handle(ecosystem string, handler http.HandlerFunc) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.handlers[ecosystem] = handler
}

// Export makes the advisories the export of the first one's ecosystem.
func (m *Mirror) Export(advisories ...osvtest.Advisory) {
	m.Handle(advisories[0].Ecosystem, File(osvtest.Zip(m.t, advisories...)))
}

// Hold is Export, but each download stops half-way until release. The channel is closed once one has.
func (m *Mirror) Hold(advisory osvtest.Advisory) (halfWay <-chan struct{}, release func()) {
	content, reached, released := osvtest.Zip(m.t, advisory), make(chan struct{}), make(chan struct{})
	reach := sync.OnceFunc(func() { close(reached) })
	m.Handle(advisory.Ecosystem, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(len(content)))
		_, _ = w.Write(content[:len(content)/2])
		_ = http.NewResponseController(w).Flush()
		reach()
		select {
		case <-released:
			_, _ = w.Write(content[len(content)/2:])
		case <-r.Context().Done():
		}
	})
	return reached, func() { close(released) }
}

// File serves any bytes as an export.
func File(content []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
		http.ServeContent(w, r, "all.zip", time.Time{}, bytes.NewReader(content))
	}
}

// Django, Gin and Lodash are advisories for the packages of SBOM.
var (
	Django = osvtest.Advisory{ID: "TEST-PY-1", Ecosystem: "PyPI", Package: "django", Fixed: "2.0", Vector: osvtest.High}
	Gin    = osvtest.Advisory{ID: "TEST-GO-1", Ecosystem: "Go", Package: "example.org/gin", Fixed: "2.0.0", Vector: osvtest.High}
	Lodash = osvtest.Advisory{ID: "TEST-JS-1", Ecosystem: "npm", Package: "lodash", Fixed: "2.0.0", Vector: osvtest.High}
)

// SBOM returns a CycloneDX file with version 1.0.0 of each package, named as in "pypi/django".
func SBOM(packages ...string) []byte {
	var components []string
	for _, name := range packages {
		_, short, _ := strings.Cut(name, "/")
		components = append(components, fmt.Sprintf(`{"type": "library", "name": %q, "version": "1.0.0", "purl": "pkg:%s@1.0.0"}`, short, name))
	}
	return fmt.Appendf(nil, `{"bomFormat": "CycloneDX", "specVersion": "1.5", "components": [%s]}`, strings.Join(components, ","))
}
