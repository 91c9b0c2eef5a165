package web

import (
	"context"
	"fmt"
	"mime"
	"net/http"
	"strings"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/gitref"
	"vaglio/internal/service/export"
	"vaglio/internal/service/history"
	"vaglio/internal/service/scan"
	"vaglio/views"
	"vaglio/views/workbench"
)

func (s *server) scanRoutes(r routes) {
	r.get("/scans/{id}", s.workbenchPage)
	r.get("/scans/{id}/events", s.scanEvents)
	r.get("/scans/{id}/changes", s.rowChanges)
	r.get("/scans/{id}/rules", s.ruleMenu)
	r.get("/scans/{id}/others", s.othersMenu)
	r.get("/scans/{id}/recent", s.undoMenu)
	r.post("/scans/{id}/decide", s.decide)
	r.post("/scans/{id}/undo", s.undo)

	r.get("/scans/{id}/coverage", s.coveragePage)
	r.post("/scans/{id}/gaps/accept", s.acceptGaps)
	r.post("/scans/{id}/gaps/withdraw", s.withdrawGap)
	r.get("/scans/{id}/components", s.componentsPage)
	r.get("/scans/{id}/sbom", s.downloadSBOM)
	r.get("/scans/{id}/export", s.downloadExport)
	r.post("/scans/{id}/cancel", s.cancelScan)
	r.post("/scans/{id}/again", s.runAgain)

	r.get("/scans/{id}/reapply/offer", s.reapplyOffer)
	r.get("/scans/{id}/reapply", s.reapplyPage)
	r.post("/scans/{id}/reapply", s.reapply)
	r.get("/scans/{id}/delete", s.deleteScan)
	r.post("/scans/{id}/delete", s.deleteScan)

	r.get("/findings/{id}", s.findingLink)
	r.get("/findings/{id}/whole", s.wholeFinding)
	r.get("/findings/{id}/delete", s.deleteFinding)
	r.post("/findings/{id}/delete", s.deleteFinding)
}

// scanHead reads what each of a scan's pages begins with.
func (s *server) scanHead(r *http.Request, id int64) (head workbench.Head, err error) {
	head.Actor = actorOf(r)
	if head.Scan, err = s.Scans.Get(r.Context(), head.Actor, id); err == nil {
		head.Project, err = s.Projects.Get(r.Context(), head.Actor, head.Scan.Project)
	}
	if err == nil {
		head.KeptBaselines, err = s.Scans.KeptBaselines(r.Context(), head.Scan)
	}
	return head, err
}

func (s *server) scanEvents(w http.ResponseWriter, r *http.Request) error {
	return s.stream(w, r, func(ctx context.Context, out *events) error {
		head, err := s.scanHead(r, pathID(r))
		if err != nil {
			return err
		}
		var sent string
		return s.Scans.Watch(ctx, out.actor, head.Scan.ID, func(current apitype.Scan) error {
			if head.Scan = current; head.Stamp() == sent {
				return out.sendText("alive", "")
			}
			sent = head.Stamp()
			return out.send("scan", workbench.Header(head, r.URL.Query().Get("tab"), false))
		})
	})
}

func (s *server) componentsPage(w http.ResponseWriter, r *http.Request) error {
	head, err := s.scanHead(r, pathID(r))
	if err != nil {
		return err
	}
	asked := r.URL.Query()
	query := scan.ComponentQuery{Text: asked.Get("q"), OnlyVulnerable: asked.Has("vulnerable"), Start: int32(wholeNumber(asked.Get("start")))}
	page, err := s.Scans.Components(r.Context(), head.Actor, head.Scan.ID, query)
	if err != nil {
		return err
	}
	return s.show(w, r, workbench.Components(head, query, page))
}

func attach(w http.ResponseWriter, name, contentType string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

func (s *server) downloadSBOM(w http.ResponseWriter, r *http.Request) error {
	file, err := s.Scans.SBOM(r.Context(), actorOf(r), pathID(r))
	if err != nil {
		return err
	}
	defer file.Close()
	attach(w, fmt.Sprintf("scan-%d.cdx.json", pathID(r)), "application/vnd.cyclonedx+json")
	http.ServeContent(w, r, "", time.Time{}, file)
	return nil
}

func (s *server) downloadExport(w http.ResponseWriter, r *http.Request) error {
	b, err := s.newWorkbenchLoader(r)
	if err != nil {
		return err
	}
	scanID, filter := b.source()
	file, err := export.Open(r.Context(), s.Scans, s.Review, b.Actor, scanID, r.URL.Query().Get("format"), filter)
	if err != nil {
		return err
	}
	s.sendDownload(w, r, export.Download{Name: file.Name, ContentType: file.ContentType, Write: file.Write})
	return nil
}

func (s *server) sendDownload(w http.ResponseWriter, r *http.Request, file export.Download) {
	attach(w, file.Name, file.ContentType)
	if err := file.Write(r.Context(), w); err != nil {
		// The 200 status has been sent, so aborting the connection is the only way to tell the browser that the file is
		// incomplete.
		_ = s.explain(r, err)
		panic(http.ErrAbortHandler)
	}
}

func (s *server) cancelScan(w http.ResponseWriter, r *http.Request) error {
	found, err := s.Scans.Get(r.Context(), actorOf(r), pathID(r))
	if err == nil {
		_, err = s.Admin.Cancel(r.Context(), actorOf(r), found.JobID)
	}
	if err != nil {
		return err
	}
	return redirect(w, r, views.ScanURL(found.ID))
}

// runAgain scans a folder as it is now. An upload was deleted with its job, so it has to be sent again.
func (s *server) runAgain(w http.ResponseWriter, r *http.Request) error {
	old, err := s.Scans.Get(r.Context(), actorOf(r), pathID(r))
	if err != nil {
		return err
	}
	// Without its target, the new scan would replace that of other code. The default, or a list, was not named by anyone.
	target := old.Target
	if target == history.Repository || strings.Contains(target, ", ") {
		target = ""
	}
	if old.Input != "folder" {
		fields := []string{"branch", old.Branch, "commit", old.Commit, "target", target, "release", old.Release}
		if old.Input == "archive" {
			fields = append(fields, "input", old.Input)
		}
		if old.Branch == "" {
			fields = append(fields, "no_branch", "on")
		}
		return redirect(w, r, views.WithQuery(views.ProjectURL(old.Project)+"/submit", fields...))
	}
	submission := apitype.Submission{Key: r.PostForm.Get("key"), Target: target}
	// A Git work tree's branch and commit are read again, since they may have changed. Any other folder keeps its branch.
	if old.Commit == "" && !gitref.IsLocal(old.Branch) {
		submission.Branch = old.Branch
	}
	accepted, err := s.Scans.SubmitFolder(r.Context(), actorOf(r), old.Project, old.Label, submission)
	if err != nil {
		return err
	}
	return redirect(w, r, views.ScanURL(accepted.ID))
}
