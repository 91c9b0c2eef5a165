package release

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
)

// browser keeps cookies and follows redirects, which is all that signing in needs.
type browser struct {
	http.Client
	home *url.URL
}

func (in *instance) browser(t *testing.T) *browser {
	t.Helper()
	jar, err := cookiejar.New(nil)
	check(t, err)
	home, err := url.Parse(in.admin.URL)
	check(t, err)
	return &browser{http.Client{Jar: jar}, home}
}

func (b *browser) get(t *testing.T, path string) string {
	t.Helper()
	response, err := b.Get(b.home.String() + path)
	check(t, err)
	return pageOf(t, response)
}

func (b *browser) post(t *testing.T, path string, form url.Values) string {
	t.Helper()
	response, err := b.PostForm(b.home.String()+path, form)
	check(t, err)
	return pageOf(t, response)
}

func pageOf(t *testing.T, response *http.Response) string {
	t.Helper()
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	check(t, err)
	if response.StatusCode != http.StatusOK || response.Request.URL.Path == "/sign-in" {
		t.Fatalf("ended at %s with status %d:\n%s", response.Request.URL, response.StatusCode, page)
	}
	return string(page)
}

func (b *browser) wantSignedInAs(t *testing.T, name string) {
	t.Helper()
	if page := b.get(t, "/account"); !strings.Contains(page, name) {
		t.Errorf("the account page does not name %s:\n%s", name, page)
	}
}
