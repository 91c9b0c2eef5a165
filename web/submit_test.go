package web

import (
	"bytes"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"vaglio/internal/model/apitype"
	"vaglio/internal/service/app"
	"vaglio/internal/service/auth"
	"vaglio/internal/testkit/apptest"
)

func TestUploadsAreWholeBoundedAndMadeOnce(t *testing.T) {
	report := apptest.SARIF(apptest.Finding{Message: "one"})
	s := newSite(t, Config{}, func(c *app.Config) { c.Limits.UploadBytes = 2 * int64(len(report)) })
	s.Project("shop")
	s.account("submitter", "shop", auth.Submitter)
	cookie := s.signIn("submitter")
	form := func(key string, files ...[]byte) []byte {
		var body bytes.Buffer
		writer := multipart.NewWriter(&body)
		apptest.Check(t, writer.SetBoundary("edge"))
		apptest.Check(t, writer.WriteField("key", key))
		for _, file := range files {
			part, err := writer.CreateFormFile("files", "report.sarif")
			apptest.Check(t, err)
			_, _ = part.Write(file)
		}
		apptest.Check(t, writer.Close())
		return body.Bytes()
	}
	submit := func(body io.Reader) answer {
		return s.send(http.MethodPost, "/projects/shop/submit", body, "Cookie", cookie, "Content-Type", "multipart/form-data; boundary=edge")
	}

	whole := form("a", report, report)
	for length := 0; length < len(whole)-len("--\r\n"); length += 7 {
		cut := io.MultiReader(bytes.NewReader(whole[:length]), iotest.ErrReader(io.ErrUnexpectedEOF))
		if got := submit(cut); !strings.Contains(got.text, "upload_incomplete") {
			t.Fatalf("a form cut after %d bytes is answered %d", length, got.StatusCode)
		}
	}
	tooLarge := submit(bytes.NewReader(form("a", report, report, []byte(" "))))
	same(t, "one byte too many naming the setting", tooLarge.StatusCode == http.StatusRequestEntityTooLarge && strings.Contains(tooLarge.text, "--max-upload"), true)
	same(t, "an endless field's status", submit(bytes.NewReader(form(strings.Repeat("k", maxFormBytes), report))).StatusCode, 413)
	same(t, "what the refusals left", s.Count("SELECT (SELECT count(*) FROM scans) + (SELECT count(*) FROM blobs)"), 0)

	for range 2 {
		same(t, "the page after an upload of exactly the limit", submit(bytes.NewReader(whole)).Header.Get("Location"), "/scans/1")
	}
	same(t, "another file's status under that key", submit(bytes.NewReader(form("a", report))).StatusCode, http.StatusConflict)
	same(t, "the scans", s.Count("SELECT count(*) FROM scans"), 1)
}

func TestAnEmptyBranchInTheFormIsTheDefaultBranch(t *testing.T) {
	s := newSite(t, Config{}, func(*app.Config) {})
	s.Project("shop")
	s.account("submitter", "shop", auth.Submitter)
	cookie := s.signIn("submitter")
	for i, c := range []struct{ field, value, want string }{{"branch", " ", "main"}, {"branch", "topic", "topic"}, {"no_branch", "on", ""}, {"release", "v1", ""}} {
		var body bytes.Buffer
		writer := multipart.NewWriter(&body)
		apptest.Check(t, writer.WriteField(c.field, c.value))
		part, err := writer.CreateFormFile("files", "report.sarif")
		apptest.Check(t, err)
		_, _ = part.Write(apptest.SARIF())
		apptest.Check(t, writer.Close())
		s.send(http.MethodPost, "/projects/shop/submit", &body, "Cookie", cookie, "Content-Type", writer.FormDataContentType())
		same(t, "the branch with the field "+c.field, s.Wait(int64(i+1)).Branch, c.want)
	}
}

func TestRunningAnUploadAgainKeepsWhatItWasAbout(t *testing.T) {
	s := newSite(t, Config{}, func(*app.Config) {})
	s.Project("shop")
	s.account("submitter", "shop", auth.Submitter)
	cookie := s.signIn("submitter")
	for want, submission := range map[string]apitype.Submission{
		"branch=topic":                       {Branch: "topic"},
		"no_branch=on&release=v1&target=api": {Target: "api", Release: "v1"},
	} {
		old := s.Wait(s.Submit("shop", submission, apptest.SARIF()).ID)
		got := s.send(http.MethodPost, fmt.Sprintf("/scans/%d/again", old.ID), strings.NewReader("key=k"), "Cookie", cookie, "Content-Type", "application/x-www-form-urlencoded")
		same(t, "the form's address", got.Header.Get("Location"), "/projects/shop/submit?"+want)
	}
}
