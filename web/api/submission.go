package api

import (
	"context"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/scan"
)

type uploadInput struct {
	ByName
	Format        string `query:"format" doc:"source for a tar.gz or zip of code, or a report's format. Reports are told by content without it."`
	Branch        string `query:"branch"`
	Commit        string `query:"commit"`
	Target        string `query:"target" doc:"What was looked at, such as one image. Default: what each report names."`
	Release       string `query:"release" doc:"Pins the scan as the release of that name."`
	DefaultBranch string `query:"default_branch" doc:"The repository's default branch. A project takes it with its first scan, unless someone has chosen one."`
	AllowEmpty    bool   `query:"allow_empty" doc:"Accepts a report that examined no file, and takes zero bytes in the named format for a clean report."`
	Reapply       bool   `query:"reapply" doc:"Carries earlier decisions over before the verdict, where the project allows that."`
	Root          string `query:"root" doc:"The project's folder on the machine that wrote a report with absolute paths."`
	FileName      string `query:"name" doc:"The file's name, to show with the scan."`
	Key           string `header:"Idempotency-Key" doc:"Makes a repeat of the same submission return the same scan."`
}

type folderInput struct {
	ByName
	Key  string `header:"Idempotency-Key"`
	Body *folderScan
}

type folderScan struct {
	Folder  string `json:"folder,omitempty" doc:"On a worker's host. Empty or relative to the project's own folder; only an admin may name another."`
	Branch  string `json:"branch,omitempty"`
	Commit  string `json:"commit,omitempty"`
	Target  string `json:"target,omitempty"`
	Release string `json:"release,omitempty"`
	Reapply bool   `json:"reapply,omitzero"`
}

func (s *server) submission() {
	answer(s, endpoint("POST /projects/{name}/scans", "Upload reports or source code", accepted, takesFiles), s.upload)
	answer(s, endpoint("POST /projects/{name}/folder-scans", "Scan a folder", accepted),
		func(ctx context.Context, actor auth.Actor, in *folderInput) (apitype.Scan, error) {
			var asked folderScan
			replace(&asked, in.Body)
			submission := apitype.Submission{Branch: asked.Branch, Commit: asked.Commit, Target: asked.Target, Release: asked.Release, Reapply: asked.Reapply, Key: in.Key}
			return callOf(ctx).located(s.Scans.SubmitFolder(ctx, actor, in.Name, asked.Folder, submission))
		})
}

// takesFiles documents a body that huma leaves unread.
func takesFiles(operation *huma.Operation) {
	operation.RequestBody = &huma.RequestBody{
		Description: "One file under any content type, plain or gzip, or several as the parts of a multipart body. " +
			"A part named file:FORMAT, such as file:gitleaks, has that format.",
		Content: map[string]*huma.MediaType{
			"application/octet-stream": {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
			"multipart/form-data":      {},
		},
	}
}

// upload checks the request before it reads the body, so a client that waits for 100 Continue sends nothing if it is
// refused.
func (s *server) upload(ctx context.Context, actor auth.Actor, in *uploadInput) (apitype.Scan, error) {
	call := callOf(ctx)
	submission := apitype.Submission{
		Format: in.Format, AllowEmpty: in.AllowEmpty, Root: in.Root, Branch: in.Branch, Commit: in.Commit, Reapply: in.Reapply, Key: in.Key,
		Target: in.Target, Release: in.Release, DefaultBranch: in.DefaultBranch,
	}
	upload, err := s.Scans.Upload(ctx, actor, in.Name, call.request.ContentLength)
	if err != nil {
		return apitype.Scan{}, err
	}
	defer upload.Close()
	if err := upload.Check(submission); err != nil {
		return apitype.Scan{}, err
	}
	if mediaType, parameters, _ := mime.ParseMediaType(call.contentType); strings.HasPrefix(mediaType, "multipart/") {
		err = addParts(upload, multipart.NewReader(call.request.Body, parameters["boundary"]))
	} else {
		err = upload.Add(in.FileName, call.request.Body)
	}
	if err != nil {
		return apitype.Scan{}, err
	}
	return call.located(upload.Accept(ctx, submission))
}

func addParts(upload *scan.Upload, parts *multipart.Reader) error {
	for {
		part, err := parts.NextPart()
		switch {
		case err == io.EOF: // A body without its closing boundary gives a wrapped EOF.
			return nil
		case err != nil:
			return fault.UploadIncomplete.New("The multipart body is cut off or malformed. Nothing was kept; send it again.")
		case part.FileName() == "":
			return fault.InvalidRequest.New("The part %.40q has no file name. Send files as parts (curl -F file=@report.json) and options in the query string.", part.FormName())
		}
		if err := upload.AddPart(part); err != nil {
			return err
		}
	}
}

func (c *call) located(accepted apitype.Scan, err error) (apitype.Scan, error) {
	if err == nil {
		c.response.Header().Set("Location", fmt.Sprint("/api/v1/scans/", accepted.ID))
	}
	return accepted, err
}
