package api_test

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/service/app"
	"vaglio/internal/testkit/apptest"
	"vaglio/test/harness"
)

const submit = "POST /projects/shop/scans"

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

func TestAFileIsTakenUnderAnyContentType(t *testing.T) {
	s := start(t, apptest.Options{})
	// It is larger than any JSON body may be.
	long := bytes.TrimSuffix(bytes.TrimSpace(threeFindings()), []byte("}"))
	long = append(long, `,"notes":[`+strings.Repeat(`"`+strings.Repeat("a", 1<<10)+`",`, 17<<10)+`""]}`...)
	for _, c := range []struct {
		file    []byte
		headers []string
	}{
		{threeFindings(), nil},
		{threeFindings(), []string{"Content-Type", "application/x-www-form-urlencoded"}},
		{threeFindings(), []string{"Content-Type", ";not+a type"}},
		{gzipped(threeFindings()), []string{"Content-Encoding", "gzip"}},
		{long, []string{"Content-Type", "application/json"}},
	} {
		accepted, err := s.Submit("shop", "name=lint.sarif&branch=&allow_empty=&reapply=", bytes.NewReader(c.file), c.headers...)
		apptest.Check(t, err)
		if ended := s.world.Wait(accepted.ID); ended.Summary.Total != 3 || ended.Label != "lint.sarif" {
			t.Errorf("with %q: %+v", c.headers, ended)
		}
	}
}

func TestSeveralFilesFormOneScan(t *testing.T) {
	s := start(t, apptest.Options{})
	var body bytes.Buffer
	parts := multipart.NewWriter(&body)
	for _, tool := range []string{"one", "two"} {
		part, _ := parts.CreateFormFile("file", tool+".sarif")
		_, _ = part.Write(apptest.SARIF(apptest.Finding{Tool: tool, Path: "/build/shop/a.go"}))
	}
	unclosed := bytes.Clone(body.Bytes())
	_ = parts.Close()
	accepted, err := s.Submit("shop", "root=/build/shop", &body, "Content-Type", parts.FormDataContentType())
	apptest.Check(t, err)
	if ended := s.world.Wait(accepted.ID); len(ended.Coverage) != 2 || s.page(ended.ID, "file=a.go").Total != 2 {
		t.Errorf("got %+v", ended)
	}
	s.refused(422, "upload_incomplete", submit, bytes.NewReader(unclosed), "Content-Type", parts.FormDataContentType())

	parts = multipart.NewWriter(&body)
	_ = errors.Join(parts.WriteField("branch", "main"), parts.Close())
	s.refused(422, "invalid_request", submit, &body, "Content-Type", parts.FormDataContentType())
}

func TestOneKeyGivesOneScanInARace(t *testing.T) {
	s := start(t, apptest.Options{})
	files := [][]byte{threeFindings(), apptest.SARIF()}
	for round := range 5 {
		scans, failures := make([]apitype.Scan, 8), make([]error, 8)
		var racers sync.WaitGroup
		for i := range scans {
			racers.Go(func() {
				scans[i], failures[i] = s.Submit("shop", "", bytes.NewReader(files[i%2]), "Idempotency-Key", fmt.Sprint("key ", round))
			})
		}
		racers.Wait()
		winner := 0
		if failures[0] != nil {
			winner = 1
		}
		for i, err := range failures {
			problem, _ := errors.AsType[*harness.Problem](err)
			if i%2 == winner && (err != nil || scans[i].ID != scans[winner].ID) {
				t.Errorf("the same command gave scan %d, %v", scans[i].ID, err)
			} else if i%2 != winner && (problem == nil || problem.Status != 409 || problem.Code != "idempotency_conflict") {
				t.Errorf("another command gave %v", err)
			}
		}
		if made := s.world.Count("SELECT count(*) FROM scans"); made != round+1 {
			t.Fatalf("%d keys made %d scans", round+1, made)
		}
	}
}

// announce sends the head of an upload on a connection of its own.
func (s *site) announce(path string, length int, extra string) (*net.TCPConn, func() *http.Response) {
	connection, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
	apptest.Check(s.t, err)
	s.t.Cleanup(func() { _ = connection.Close() })
	_, err = fmt.Fprintf(connection, "POST /api/v1%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n%s\r\n", path, s.Token, length, extra)
	apptest.Check(s.t, err)
	answers := bufio.NewReader(connection)
	return connection.(*net.TCPConn), func() *http.Response {
		response, err := http.ReadResponse(answers, nil)
		apptest.Check(s.t, err)
		return response
	}
}

func TestATruncatedUploadLeavesNothing(t *testing.T) {
	s := start(t, apptest.Options{})
	// What arrives is a whole, clean report, and long enough to have been stored in part.
	arrived := append(apptest.SARIF(), bytes.Repeat([]byte(" "), 8<<20)...)
	connection, answer := s.announce("/projects/shop/scans", len(arrived)+1, "Idempotency-Key: once\r\n")
	_, err := connection.Write(arrived)
	apptest.Check(t, errors.Join(err, connection.CloseWrite()))
	if response := answer(); response.StatusCode < 400 {
		t.Errorf("got %s", response.Status)
	}
	apptest.Eventually(t, "the stored part is gone", func() bool { return s.world.Count("SELECT count(*) FROM blobs") == 0 })
	if s.world.Count("SELECT count(*) FROM scans") != 0 {
		t.Error("it made a scan")
	}
	_, err = s.Submit("shop", "", bytes.NewReader(threeFindings()), "Idempotency-Key", "once")
	apptest.Check(t, err)
}

func TestARefusalComesBeforeTheBody(t *testing.T) {
	s := start(t, apptest.Options{Config: func(c *app.Config) { c.Limits.UploadBytes = 1000 }})
	for _, c := range []struct {
		path           string
		length, status int
	}{
		{"/projects/shop/scans", 1000, 100},
		{"/projects/shop/scans", 1001, 413},
		{"/projects/other/scans", 10, 404},
		{"/projects/shop/scans?format=xml", 10, 422},
		{"/projects/shop/scans?reapply=true", 10, 403},
	} {
		connection, answer := s.announce(c.path, c.length, "Expect: 100-continue\r\n")
		if response := answer(); response.StatusCode != c.status {
			t.Errorf("%s gave %s, not %d", c.path, response.Status, c.status)
		}
		_ = connection.Close()
	}
	unannounced := io.MultiReader(strings.NewReader(strings.Repeat(" ", 1001)))
	if problem := s.refused(413, "upload_too_large", submit, unannounced); !strings.Contains(problem.Detail, "--max-upload") {
		t.Errorf("the setting is not named: %q", problem.Detail)
	}
}

func TestBadInputNeverPasses(t *testing.T) {
	s := start(t, apptest.Options{})
	var escaping bytes.Buffer
	archive := tar.NewWriter(&escaping)
	apptest.Check(t, errors.Join(archive.WriteHeader(&tar.Header{Name: "shop/../../outside.txt", Mode: 0o644}), archive.Close()))
	for _, c := range []struct{ query, file, code string }{
		{"", "<html><body>502 Bad Gateway</body></html>", "report_unknown"},
		{"", `{"name": "shop"}`, "report_unknown"},
		{"", "", "report_empty"},
		{"", string(threeFindings()[:200]), "report_invalid"},
		{"format=source", "plain text", "archive_invalid"},
		{"format=source", string(gzipped(escaping.Bytes())), "archive_unsafe"},
	} {
		ended := s.scanOf(c.query, []byte(c.file))
		if ended.Status != "failed" || ended.Gate.Outcome != "incomplete" || ended.Error == nil || string(ended.Error.Code) != c.code {
			t.Errorf("%.30q ended %s, %s, %+v; want %s", c.file, ended.Status, ended.Gate.Outcome, ended.Error, c.code)
		}
		s.refused(409, "not_published", fmt.Sprintf("GET /scans/%d/export?format=sarif", ended.ID), nil)
	}
}

func TestAFolderMustLieUnderARoot(t *testing.T) {
	s := start(t, apptest.Options{NoWorker: true})
	own, err := s.world.Projects.ForFolder(t.Context(), t.TempDir(), apptest.Host, "")
	apptest.Check(t, err)
	route := "POST /projects/" + own.Name + "/folder-scans"
	for _, folder := range []string{t.TempDir(), "..", own.Folder + "-other"} {
		s.refused(422, "folder_not_allowed", route, object{"folder": folder})
	}
	s.refused(422, "folder_not_allowed", "POST /projects/shop/folder-scans", nil)
	if accepted := get[apitype.Scan](s, route, nil); accepted.Label != own.Folder || s.world.Count("SELECT count(*) FROM scans") != 1 {
		t.Errorf("the project's own folder gave %+v", accepted)
	}
}
