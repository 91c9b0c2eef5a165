package api_test

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/apitype"
	"vaglio/internal/scanner"
	"vaglio/internal/service/app"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/planted"
	"vaglio/web"
)

// piece is the end of a secret in lower case, which a changed case or a cut start does not hide.
type piece [10]byte

func pieceOf(value string) piece {
	return piece([]byte(strings.ToLower(value[len(value)-len(piece{}):])))
}

// watcher is a site and everything that came out of it, by place.
type watcher struct {
	*site
	browser *http.Client
	wanted  map[piece]string
	mutex   sync.Mutex
	seen    map[string][][]byte
}

type place struct {
	watcher *watcher
	name    string
}

func (p place) Write(data []byte) (int, error) {
	p.watcher.mutex.Lock()
	defer p.watcher.mutex.Unlock()
	p.watcher.seen[p.name] = append(p.watcher.seen[p.name], bytes.ToLower(data))
	return len(data), nil
}

func watch(t *testing.T) *watcher {
	t.Helper()
	w := &watcher{wanted: map[piece]string{}, seen: map[string][][]byte{}}
	// This log has no redaction of its own, unlike the server's.
	log := slog.New(slog.NewTextHandler(place{w, "the log"}, &slog.HandlerOptions{Level: slog.LevelDebug}))
	var spool string
	sealed := map[string]bool{}
	var spoolMutex sync.Mutex
	w.site = start(t, apptest.Options{
		Config:  func(config *app.Config) { config.Log = log },
		Scanner: func(options *scanner.Options) { options.Log, spool = log, options.SpoolDir },
		Wrap: func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(response http.ResponseWriter, r *http.Request) {
				if strings.HasSuffix(r.URL.Path, "/acknowledge") {
					spoolMutex.Lock()
					names, _ := filepath.Glob(filepath.Join(spool, "*"))
					for _, name := range names {
						data, _ := os.ReadFile(name) // Another run's may be gone, or not yet whole.
						if version := fmt.Sprint(name, len(data)); !sealed[version] {
							sealed[version] = true
							_, _ = place{w, "a sealed result"}.Write(data)
						}
					}
					spoolMutex.Unlock()
				}
				next.ServeHTTP(response, r)
			})
		},
	})
	link, err := w.world.Auth.SetupLink(t.Context())
	apptest.Check(t, err)
	jar, _ := cookiejar.New(nil)
	w.browser = &http.Client{Jar: jar}
	password := strings.Repeat("long enough ", 2)
	response, err := w.browser.PostForm(w.URL+web.LinkPath+link, url.Values{"name": {"admin"}, "password": {password}})
	apptest.Check(t, err)
	_ = response.Body.Close()
	return w
}

func (w *watcher) expect(secret planted.Secret, field string) {
	w.wanted[pieceOf(secret.Value)] = secret.Kind + " in " + field
}

// visit reads a scan in every way that people can, and reports whether it was published.
func (w *watcher) visit(ended apitype.Scan) bool {
	at := fmt.Sprint("/scans/", ended.ID)
	pages, answers := []string{at, at + "/coverage"}, []string{at, at + "/findings?limit=1000", fmt.Sprint("/jobs/", ended.JobID)}
	var exports []string
	if ended.PublishedAt != nil {
		exports = []string{at + "/export?format=jsonl", at + "/export?format=csv", at + "/export?format=sarif", at + "/export?format=vex"}
		for _, f := range w.page(ended.ID, "limit=1").Items {
			pages, answers = append(pages, fmt.Sprint("/findings/", f.ID)), append(answers, fmt.Sprint("/findings/", f.ID))
		}
	}
	if ended.HasSBOM {
		pages, exports = append(pages, at+"/components"), append(exports, at+"/sbom")
	}
	for name, paths := range map[string][]string{"an answer": answers, "an export": exports} {
		for _, path := range paths {
			_, _ = io.WriteString(place{w, name}, w.do("GET "+path, nil))
		}
	}
	for _, path := range pages {
		response, err := w.browser.Get(w.URL + path)
		apptest.Check(w.t, err)
		page, err := io.ReadAll(response.Body)
		if _ = response.Body.Close(); err != nil || response.StatusCode != http.StatusOK {
			w.t.Fatalf("%s: %s, %v", path, response.Status, err)
		}
		_, _ = place{w, "a page"}.Write(page)
	}
	return ended.PublishedAt != nil
}

// dump copies every table in binary, where pg_dump would hide a bytea column in hexadecimal.
func (w *watcher) dump() {
	ctx := w.t.Context()
	rows, _ := w.world.Pool.Query(ctx, "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	apptest.Check(w.t, err)
	connection, err := w.world.Pool.Acquire(ctx)
	apptest.Check(w.t, err)
	defer connection.Release()
	for _, table := range tables {
		_, err := connection.Conn().PgConn().CopyTo(ctx, place{w, "the database"}, "COPY (TABLE "+pgx.Identifier{table}.Sanitize()+") TO STDOUT (FORMAT binary)")
		apptest.Check(w.t, err)
	}
}

func (w *watcher) conclude() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	// Looking a piece up only where its first three bytes fit makes the search quick.
	starts := make([]bool, 1<<24)
	start := func(data []byte) int { return int(data[0])<<16 | int(data[1])<<8 | int(data[2]) }
	for wanted := range w.wanted {
		starts[start(wanted[:])] = true
	}
	leaks := map[string]string{}
	for _, name := range []string{"the database", "a sealed result", "the log", "a page", "an answer", "an export"} {
		all := bytes.Join(w.seen[name], nil)
		if !bytes.Contains(all, []byte(canary)) {
			w.t.Errorf("ordinary text was not found in %s, so a secret would not be either", name)
		}
		for i := 0; i+len(piece{}) <= len(all); i++ {
			if !starts[start(all[i:])] {
				continue
			}
			if secret, found := w.wanted[piece(all[i:])]; found && leaks[secret] == "" {
				leaks[secret] = fmt.Sprintf("%s: %q", name, all[max(i-70, 0):i+len(piece{})])
			}
		}
	}
	for _, secret := range slices.Sorted(maps.Keys(leaks)) {
		w.t.Errorf("%s appears in %s", secret, leaks[secret])
	}
}
