package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"

	"github.com/dustin/go-humanize"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
)

// Project is the part of a project that the client needs.
type Project struct {
	ID            int64  `json:"id"`
	Name          string `json:"name"`
	DefaultBranch string `json:"default_branch"`
	// DefaultBranchAssumed says that the project will take the repository's default branch with its first scan.
	DefaultBranchAssumed bool `json:"default_branch_assumed"`
}

// Project fetches a project. Calling it first checks the address and the token before any long work.
func (c *Client) Project(ctx context.Context, name string) (found Project, err error) {
	err = c.call(ctx, http.MethodGet, "/projects/"+url.PathEscape(name), &found)
	switch {
	case fault.Is(err, fault.NotFound):
		return found, fmt.Errorf("there is no project %q that this token may see; check --project, or have an admin create it", name)
	case err == nil && (found.ID == 0 || found.Name == ""):
		return found, c.errNotVaglio()
	}
	return found, err
}

// Submit uploads the inputs as one scan. Retries carry the same idempotency key, so they make no second scan.
func (c *Client) Submit(ctx context.Context, projectName string, submission apitype.Submission, inputs []Input) (accepted apitype.Scan, err error) {
	key := cmp.Or(submission.Key, rand.Text())
	query := url.Values{
		"format": {submission.Format}, "branch": {submission.Branch}, "commit": {submission.Commit}, "root": {submission.Root},
		"target": {submission.Target}, "release": {submission.Release}, "default_branch": {submission.DefaultBranch},
		"allow_empty": {strconv.FormatBool(submission.AllowEmpty)}, "reapply": {strconv.FormatBool(submission.Reapply)},
	}
	err = c.retry(ctx, func() error {
		body, contentType := c.multipartBody(inputs)
		request, err := c.request(ctx, http.MethodPost, "/projects/"+url.PathEscape(projectName)+"/scans?"+query.Encode(), body)
		if err != nil {
			return err
		}
		request.ContentLength = body.size
		request.Header.Set("Content-Type", contentType)
		request.Header.Set("Idempotency-Key", key)
		// A refusal then arrives as an answer, and not as a connection that closes in mid-upload.
		request.Header.Set("Expect", "100-continue")
		return c.decode(request, &accepted)
	})
	if err == nil && (accepted.ID == 0 || accepted.JobID == 0) {
		err = c.errNotVaglio()
	}
	return accepted, err
}

// upload is a body that shows how much of it has been read.
type upload struct {
	io.Reader
	sent, size int64
	status     *Status
}

func (u *upload) Read(buffer []byte) (int, error) {
	n, err := u.Reader.Read(buffer)
	if u.sent += int64(n); n > 0 {
		u.status.Show("Uploading "+humanize.IBytes(uint64(u.size)), fmt.Sprint(100*u.sent/u.size, "%"))
	}
	return n, err
}

// multipartBody knows its size, so that the server can refuse it before a byte is sent.
func (c *Client) multipartBody(inputs []Input) (*upload, string) {
	var framing bytes.Buffer
	var pieces []io.Reader
	body, parts := &upload{status: c.status}, multipart.NewWriter(&framing)
	takeFraming := func() {
		pieces, body.size = append(pieces, bytes.NewReader(bytes.Clone(framing.Bytes()))), body.size+int64(framing.Len())
		framing.Reset()
	}
	for _, input := range inputs {
		field := "file"
		if input.Format != "" {
			field += ":" + input.Format
		}
		_, _ = parts.CreateFormFile(field, Line(cmp.Or(input.name, "standard input"))) // A buffer takes everything.
		takeFraming()
		pieces, body.size = append(pieces, io.NewSectionReader(input.file, 0, input.size)), body.size+input.size
	}
	_ = parts.Close()
	takeFraming()
	body.Reader = io.MultiReader(pieces...)
	return body, parts.FormDataContentType()
}
