package client

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
)

// pollInterval is how often progress is fetched. The server answers as soon as a scan ends.
const pollInterval = 500 * time.Millisecond

// Scan returns a scan as soon as it is final or the wait is over.
func (c *Client) Scan(ctx context.Context, id int64, wait time.Duration) (current apitype.Scan, err error) {
	err = c.call(ctx, http.MethodGet, fmt.Sprintf("/scans/%d?wait=%g", id, wait.Seconds()), &current)
	if err == nil && (current.ID != id || current.Status == "") {
		err = c.errNotVaglio()
	}
	return current, err
}

// Await shows a scan's progress until it is final.
func (c *Client) Await(ctx context.Context, id int64) (apitype.Scan, error) {
	for {
		next := time.Now().Add(pollInterval)
		current, err := c.Scan(ctx, id, pollInterval)
		if err != nil || current.Final() {
			return current, err
		}
		c.status.Show(describeProgress(current))
		// A server that is stopping answers at once.
		if err := sleep(ctx, time.Until(next)); err != nil {
			return current, err
		}
	}
}

func describeProgress(current apitype.Scan) (step, detail string) {
	step = fmt.Sprintf("Scan %d: %s", current.ID, strings.ReplaceAll(current.Stage, "_", " "))
	switch {
	case current.Waiting != "":
		step = fmt.Sprintf("Scan %d: waiting. %s", current.ID, current.Waiting)
	case current.StartedAt == nil:
		step = fmt.Sprintf("Scan %d: waiting for a worker", current.ID)
	case current.Attempt > 1:
		step += fmt.Sprintf(", attempt %d", current.Attempt)
	}
	var details []string
	for _, engine := range current.Progress.Engines {
		if engine.Outcome == finding.Running {
			details = append(details, engine.Scanner)
		}
	}
	if progress := current.Progress; progress.Advisories != "" {
		details = append(details, progress.Advisories)
	} else if progress.Published > 0 {
		details = append(details, fmt.Sprintf("%d of %d findings", progress.Published, progress.Findings))
	} else if progress.Files > 0 {
		details = append(details, counted(progress.Files, "file"))
	}
	return step, strings.Join(details, ", ")
}

// Job returns a job.
func (c *Client) Job(ctx context.Context, id int64) (apitype.Job, error) {
	return c.jobCall(ctx, http.MethodGet, id, "")
}

// Cancel asks for a job to stop, and returns it as it then is.
func (c *Client) Cancel(ctx context.Context, id int64) (apitype.Job, error) {
	return c.jobCall(ctx, http.MethodPost, id, "/cancel")
}

func (c *Client) jobCall(ctx context.Context, method string, id int64, action string) (job apitype.Job, err error) {
	err = c.call(ctx, method, fmt.Sprintf("/jobs/%d%s", id, action), &job)
	if err == nil && (job.ID != id || job.Status == "") {
		err = c.errNotVaglio()
	}
	return job, err
}

// AwaitJob shows a job's progress until it is final.
func (c *Client) AwaitJob(ctx context.Context, id int64) (apitype.Job, error) {
	for {
		job, err := c.Job(ctx, id)
		if err != nil || job.FinishedAt != nil {
			return job, err
		}
		c.status.Show(fmt.Sprintf("Job %d: %s, %s", id, job.Status, job.Stage), "")
		if err := sleep(ctx, pollInterval); err != nil {
			return job, err
		}
	}
}
