package web

import (
	"crypto/rand"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/project"
	"vaglio/internal/service/scan"
	"vaglio/views"
)

// maxDrainBytes is how much of a refused upload is still read: a browser that is cut off while it sends may not show the answer.
const maxDrainBytes = 64 << 20

var errBrokenForm = fault.UploadIncomplete.New("The upload broke off. Nothing was kept; send it again.")

func (s *server) submitRoutes(r routes) {
	r.get("/projects/{name}/submit", s.submitPage)
	r.upload("/projects/{name}/submit", s.submit)
}

func (s *server) submitPage(w http.ResponseWriter, r *http.Request) error {
	found, err := s.projectFor(r, auth.Submitter)
	if err != nil {
		return err
	}
	return s.showSubmit(w, r, found, nil)
}

func (s *server) showSubmit(w http.ResponseWriter, r *http.Request, found project.Project, refusal error) error {
	page := views.SubmitData{Project: found, Key: rand.Text(), MaxUpload: s.Limits.UploadBytes, Prefill: r.URL.Query()}
	if actor := actorOf(r); actor.Admin {
		workers, err := s.Admin.Workers(r.Context(), actor)
		if err != nil {
			return err
		}
		for _, worker := range workers {
			page.Roots = append(page.Roots, worker.Roots...)
		}
		page.Roots = slices.Compact(slices.Sorted(slices.Values(page.Roots)))
	}
	return s.showForm(w, r, refusal, func(form views.Form) templ.Component {
		if !fromHTMX(r) || form.Problem == nil {
			return views.Submit(page, form)
		}
		// The form stays as it is, with its files.
		w.Header().Set("HX-Retarget", "#submit-problem")
		return views.Problem(form.Problem)
	})
}

func (s *server) submit(w http.ResponseWriter, r *http.Request) error {
	found, err := s.projectFor(r, auth.Submitter)
	if err != nil {
		return err
	}
	r.Body = http.MaxBytesReader(w, r.Body, s.Limits.UploadBytes+2*maxFormBytes)
	accepted, err := s.receive(r, found)
	if err == nil {
		return redirect(w, r, views.ScanURL(accepted.ID))
	}
	if !fault.Is(err, fault.UploadTooLarge) {
		_, _ = io.CopyN(io.Discard, r.Body, maxDrainBytes)
	}
	return s.showSubmit(w, r, found, err)
}

// receive streams the files into an upload as they come, and gathers the other fields in r.PostForm.
func (s *server) receive(r *http.Request, owner project.Project) (apitype.Scan, error) {
	parts, err := r.MultipartReader()
	if err != nil {
		return apitype.Scan{}, fault.InvalidRequest.New("The form is sent as multipart/form-data.")
	}
	// The request's length includes the fields, which the limit does not.
	upload, err := s.Scans.Upload(r.Context(), actorOf(r), owner.Name, max(r.ContentLength-maxFormBytes, -1))
	if err != nil {
		return apitype.Scan{}, err
	}
	defer upload.Close()
	r.PostForm = url.Values{}
	if err := readParts(parts, r.PostForm, upload); err != nil {
		return apitype.Scan{}, err
	}
	if r.PostForm.Get("input") == "folder" {
		return s.Scans.SubmitFolder(r.Context(), actorOf(r), owner.Name, strings.TrimSpace(r.PostForm.Get("folder")), submissionFrom(r.PostForm))
	}
	submission := submissionFrom(r.PostForm)
	if strings.TrimSpace(submission.Branch+submission.Release) == "" && !r.PostForm.Has("no_branch") {
		submission.Branch = owner.DefaultBranch
	}
	return upload.Accept(r.Context(), submission)
}

func readParts(parts *multipart.Reader, form url.Values, upload *scan.Upload) error {
	for room := int64(maxFormBytes); room > 0; {
		part, err := parts.NextPart()
		switch {
		case err == io.EOF: // A wrapped EOF means that the form was cut short.
			return nil
		case err != nil:
			return errBrokenForm
		case part.FileName() == "":
			value, err := io.ReadAll(io.LimitReader(part, room))
			if err != nil {
				return errBrokenForm
			}
			room -= int64(len(part.FormName()) + len(value) + 1)
			form.Set(part.FormName(), string(value))
		case form.Get("input") != "folder":
			if err := upload.Check(submissionFrom(form)); err != nil {
				return err
			}
			if err := upload.AddPart(part); err != nil {
				return err
			}
		}
	}
	return errFormTooLarge
}

// submissionFrom leaves out the fields that the page hides for the chosen input.
func submissionFrom(form url.Values) apitype.Submission {
	submission := apitype.Submission{
		Format: protocol.SourceFormat, Branch: form.Get("branch"), Commit: form.Get("commit"), Reapply: form.Has("reapply"), Key: form.Get("key"),
		Target: form.Get("target"), Release: form.Get("release"),
	}
	if input := form.Get("input"); input != "archive" && input != "folder" {
		submission.Format, submission.AllowEmpty, submission.Root = form.Get("format"), form.Has("allow_empty"), form.Get("root")
	}
	return submission
}
