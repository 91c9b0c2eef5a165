package main

import (
	"context"
	"fmt"
	"os"

	"vaglio/internal/client"
	"vaglio/internal/model/apitype"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/scan"
)

type jobCommands struct {
	Watch  jobWatchCommand  `cmd:"" help:"Wait for a job. A scan's job exits as its gate says; another, 0 if it completed and 1 if not."`
	Cancel jobCancelCommand `cmd:"" help:"Ask for a job to stop."`
}

type jobWatchCommand struct {
	Job        int64           `arg:"" help:"The job's id."`
	Report     reportFlags     `embed:""`
	Connection connectionFlags `embed:"" group:"Connection"`
}

func (c *jobWatchCommand) Run(ctx context.Context) error {
	return c.Connection.connect(ctx, func(ctx context.Context, s session) error {
		watched, err := s.Job(ctx, c.Job)
		if err != nil {
			return err
		}
		if watched.Kind == scan.JobKind {
			return c.Report.await(ctx, s, watched.ScanID, watched.ID)
		}
		if watched, err = s.AwaitJob(ctx, c.Job); err != nil {
			return err
		}
		s.status.Clear()
		if err := printJob(watched, c.Report.JSON); err != nil || watched.Status == job.Completed {
			return err
		}
		return exitStatus(client.ExitFail)
	})
}

type jobCancelCommand struct {
	Job        int64           `arg:"" help:"The job's id."`
	JSON       bool            `env:"-" help:"Print the job as JSON."`
	Connection connectionFlags `embed:"" group:"Connection"`
}

func (c *jobCancelCommand) Run(ctx context.Context) error {
	return c.Connection.connect(ctx, func(ctx context.Context, s session) error {
		cancelled, err := s.Cancel(ctx, c.Job)
		if err != nil {
			return err
		}
		s.status.Clear()
		return printJob(cancelled, c.JSON)
	})
}

func printJob(shown apitype.Job, asJSON bool) error {
	if asJSON {
		return client.WriteJSON(os.Stdout, shown)
	}
	line := fmt.Sprintf("Job %d (%s): %s", shown.ID, shown.Kind, shown.Status)
	if shown.Error != nil {
		line += ". " + shown.Error.Detail
	}
	_, err := fmt.Println(client.Line(line))
	return err
}
