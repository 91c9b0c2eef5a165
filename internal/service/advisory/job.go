package advisory

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json"

	"vaglio/internal/model/fault"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
)

// Job is an update or an import.
type Job struct {
	ID       int64    `json:"id"`
	Origin   string   `json:"origin" enum:"update,import"`
	Status   string   `json:"status"`
	Stage    string   `json:"stage"`
	Attempt  int32    `json:"attempt"`
	Progress Progress `json:"progress"`
	// Error is why the job failed, or why it went back to the queue.
	Error       *fault.Error `json:"error,omitempty"`
	SubmittedBy string       `json:"submitted_by"`
	CreatedAt   time.Time    `json:"created_at"`
	FinishedAt  *time.Time   `json:"finished_at"`
}

// Job returns an update or import as it stands.
func (s *Service) Job(ctx context.Context, actor auth.Actor, id int64) (Job, error) {
	if err := actor.RequireAdmin(); err != nil {
		return Job{}, err
	}
	row, err := db.New(s.Pool).JobByID(ctx, id)
	return describeJob(row), err
}

func describeJob(row db.Job) Job {
	described := Job{
		ID: row.ID, Status: row.Status, Stage: row.Stage, Attempt: row.Attempt, SubmittedBy: row.SubmittedBy, CreatedAt: row.CreatedAt, FinishedAt: row.FinishedAt,
	}
	// These are only shown, where nothing is better than an error.
	var asked payload
	_, _ = json.Unmarshal(row.Payload, &asked), json.Unmarshal(row.Progress, &described.Progress)
	described.Origin, described.Error = asked.Origin, job.ErrorOf(row)
	return described
}

// Step says in words what the job is doing or how it ended.
func (j Job) Step() string {
	p := j.Progress
	switch {
	case j.Status == job.Completed:
		return p.outcome()
	case j.Status == job.Failed:
		return j.Error.Detail
	case j.Status == job.Cancelled:
		return "Cancelled. The active data is as it was."
	case j.Status == job.Cancelling:
		return "Cancelling"
	case j.Status == job.Queued && j.Error != nil:
		return "Will try again. " + j.Error.Detail
	case j.Status == job.Queued:
		return "Waiting for a worker"
	case j.Stage == StageActivating:
		return "Activating"
	case p.Export == 0:
		return "Starting"
	}
	verb := map[string]string{StageIndexing: "Indexing", StageStoring: "Storing"}[j.Stage]
	if verb == "" && j.Origin == OriginImport {
		verb = "Reading"
	}
	return fmt.Sprintf("%s %s (%d of %d)", cmp.Or(verb, "Fetching"), cmp.Or(p.Ecosystem, "the export"), p.Export, p.Exports)
}

// Amount says how far the current step has come, where that is known.
func (j Job) Amount() string {
	switch p := j.Progress; {
	case j.Status != job.Running || p.Done == 0:
		return ""
	case j.Stage == StageIndexing:
		return fmt.Sprintf("%s of %s advisories", humanize.Comma(p.Done), humanize.Comma(p.Total))
	case p.Total == 0:
		return humanize.IBytes(uint64(p.Done))
	default:
		return humanize.IBytes(uint64(p.Done)) + " of " + humanize.IBytes(uint64(p.Total))
	}
}

func (p Progress) outcome() string {
	text := fmt.Sprintf("Activated generation %d, with nothing new.", p.Generation)
	if len(p.Changed) > 0 {
		text = fmt.Sprintf("Activated generation %d, with new data for %s.", p.Generation, strings.Join(p.Changed, ", "))
	}
	if len(p.Lacking) > 0 {
		text += " The base has no export for " + strings.Join(p.Lacking, ", ") + "."
	}
	if len(p.Failed) > 0 {
		text += " There is no data yet for " + strings.Join(p.Failed, ", ") + ". " + p.Cause
	}
	return text + p.confirmed()
}

// confirmed is a further sentence for a job that activated worse data.
func (p Progress) confirmed() string {
	if p.Regression == nil {
		return ""
	}
	return " Confirmed by the admin: " + p.Regression.String()
}

// Brief says how far a download has come, for people who are no admins. It leaves out errors, which name the base.
func (j Job) Brief() string {
	if j.Status != job.Running {
		return ""
	}
	return strings.TrimSuffix(j.Step()+": "+j.Amount(), ": ")
}
