package apptest

import (
	"bytes"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/scanstatus"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/project"
	"vaglio/internal/store/db"
)

// Project creates a project whose default branch is main.
func (w *World) Project(name string) project.Project {
	w.t.Helper()
	created, err := w.Projects.Create(w.t.Context(), auth.Operator(), name, "")
	Check(w.t, err)
	return created
}

// TrySubmit uploads the files as one scan. Any goroutine may call it.
func (w *World) TrySubmit(actor auth.Actor, project string, submission apitype.Submission, files ...[]byte) (apitype.Scan, error) {
	upload, err := w.Scans.Upload(w.t.Context(), actor, project, -1)
	if err != nil {
		return apitype.Scan{}, err
	}
	defer upload.Close()
	for _, file := range files {
		if err := upload.Add("", bytes.NewReader(file)); err != nil {
			return apitype.Scan{}, err
		}
	}
	return upload.Accept(w.t.Context(), submission)
}

// Submit returns the scan that the operator's upload became, without waiting for it.
func (w *World) Submit(project string, submission apitype.Submission, files ...[]byte) apitype.Scan {
	w.t.Helper()
	accepted, err := w.TrySubmit(auth.Operator(), project, submission, files...)
	Check(w.t, err)
	return accepted
}

// Wait returns the scan once it is final, whatever its status.
func (w *World) Wait(id int64) apitype.Scan {
	w.t.Helper()
	ended, err := w.Scans.Wait(w.t.Context(), auth.Operator(), id, patience)
	Check(w.t, err)
	if !ended.Final() {
		w.t.Fatalf("the scan did not end: %+v", ended)
	}
	return ended
}

// Scan submits the findings on that branch and returns the completed scan.
func (w *World) Scan(project, branch string, findings ...Finding) apitype.Scan {
	w.t.Helper()
	ended := w.Wait(w.Submit(project, apitype.Submission{Branch: branch}, SARIF(findings...)).ID)
	if ended.Status != scanstatus.Completed {
		w.t.Fatalf("the scan ended %s: %v", ended.Status, ended.Error)
	}
	return ended
}

// Job returns a job's row as it is now.
func (w *World) Job(id int64) db.Job {
	w.t.Helper()
	row, err := w.Queries.JobByID(w.t.Context(), id)
	Check(w.t, err)
	return row
}

// WaitJob returns a job's row once it is final.
func (w *World) WaitJob(id int64) (row db.Job) {
	w.t.Helper()
	Eventually(w.t, "the job ends", func() bool {
		row = w.Job(id)
		return row.FinishedAt != nil
	})
	return row
}

// Count runs a query that gives one number.
func (w *World) Count(query string, args ...any) (count int) {
	w.t.Helper()
	Check(w.t, w.Pool.QueryRow(w.t.Context(), query, args...).Scan(&count))
	return count
}

// Exec runs a statement that no use case would, such as one that moves a time into the past.
func (w *World) Exec(statement string, args ...any) {
	w.t.Helper()
	_, err := w.Pool.Exec(w.t.Context(), statement, args...)
	Check(w.t, err)
}
