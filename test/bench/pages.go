package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"path"
	"strconv"
	"strings"

	"vaglio/internal/model/finding"
	"vaglio/views"
)

// browser sends what a signed-in browser sends, and reads the HTML without drawing it.
type browser struct {
	base   string
	client *http.Client
}

func (b *bench) pages() *browser {
	if b.browser == nil {
		b.browser = b.join(must(b.SetupLink()), "admin")
	}
	return b.browser
}

// join makes an account through a one-time link.
func (b *bench) join(link, name string) *browser {
	joined := &browser{b.URL, &http.Client{
		Jar: must(cookiejar.New(nil)), Transport: &http.Transport{MaxIdleConnsPerHost: 64},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	joined.post(strings.TrimPrefix(link, b.URL), url.Values{"name": {name}, "password": {rand.Text()}}, http.StatusSeeOther)
	return joined
}

// send returns the reply's header and the size of its HTML. Headers come in pairs.
func (b *browser) send(method, target string, body io.Reader, status int, headers ...string) (http.Header, int64) {
	request := must(http.NewRequest(method, b.base+target, body))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := b.client.Do(request)
	check(err)
	defer response.Body.Close()
	expect(response.StatusCode == status, "%s %s: %s", method, target, response.Status)
	return response.Header, must(io.Copy(io.Discard, response.Body))
}

func (b *browser) post(target string, form url.Values, status int, headers ...string) {
	form.Set(views.FormKeyField, rand.Text())
	b.send(http.MethodPost, target, strings.NewReader(form.Encode()), status, append(headers, "Content-Type", "application/x-www-form-urlencoded")...)
}

// submit returns the scan's id.
func (b *browser) submit(project string, file []byte) int64 {
	var head bytes.Buffer
	parts := multipart.NewWriter(&head)
	must(parts.CreateFormFile("files", "report.sarif"))
	body := io.MultiReader(&head, bytes.NewReader(file), strings.NewReader("\r\n--"+parts.Boundary()+"--\r\n"))
	header, _ := b.send(http.MethodPost, "/projects/"+project+"/submit", body, http.StatusSeeOther, "Content-Type", parts.FormDataContentType())
	return must(strconv.ParseInt(path.Base(header.Get("Location")), 10, 64))
}

// list loads the whole page: gate, filters with their counts, list and first finding.
func (b *browser) list(scanID int64, query string) (size int64) {
	_, size = b.send(http.MethodGet, fmt.Sprintf("/scans/%d?%s", scanID, query), nil, http.StatusOK)
	return size
}

func (b *browser) detail(id int64) {
	scanID, _ := finding.Split(id)
	b.send(http.MethodGet, fmt.Sprintf("/scans/%d?finding=%d", scanID, id), nil, http.StatusOK, "HX-Request", "true", "HX-Target", "detail")
}

// decide is answered with the new list, gate and next finding.
func (b *browser) decide(id int64) {
	scanID, _ := finding.Split(id)
	form := url.Values{"scope": {"finding"}, "finding": {fmt.Sprint(id, " 1")}, "state": {"false_positive"}, "reason": {"Test data."}}
	b.post(fmt.Sprintf("/scans/%d/decide?from=%d", scanID, id), form, http.StatusOK, "HX-Request", "true")
}
