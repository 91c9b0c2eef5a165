package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"vaglio/internal/client"
	"vaglio/internal/model/apitype"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/scanner/source"
)

type submitFlags struct {
	Project        string          `required:"" placeholder:"NAME" help:"The project that the scan belongs to."`
	Branch         *string         `placeholder:"NAME" help:"Default: from GitHub Actions, GitLab CI or Git. Empty for none."`
	Commit         string          `placeholder:"ID" help:"Default: from Git, GitHub Actions or GitLab CI."`
	Reapply        bool            `help:"Carry earlier decisions over before the verdict, where the project allows that."`
	NoWait         bool            `env:"-" help:"Exit 0 once the scan is accepted, without a verdict."`
	IdempotencyKey string          `env:"-" placeholder:"KEY" help:"Makes running the same command again return the same scan."`
	Report         reportFlags     `embed:""`
	Connection     connectionFlags `embed:"" group:"Connection"`
}

type reportFlags struct {
	JSON     bool   `env:"-" help:"Print the outcome as JSON."`
	Markdown string `env:"-" placeholder:"FILE" help:"Also append a summary for a pull request to this file."`
}

type scanCommand struct {
	Folder string      `arg:"" optional:"" default:"." help:"In a Git work tree, what is ignored and not tracked stays behind."`
	Submit submitFlags `embed:""`
}

func (c *scanCommand) Run(ctx context.Context) error {
	return c.Submit.run(ctx, c.Folder, apitype.Submission{Format: protocol.SourceFormat}, func(ctx context.Context, s session) ([]client.Input, error) {
		s.status.Show("Packing "+c.Folder, "")
		archive, err := client.PackFolder(ctx, c.Folder)
		return []client.Input{archive}, err
	})
}

type importCommand struct {
	Files      []string    `arg:"" name:"file" help:"Reports, plain or gzip, that form one scan. - is standard input."`
	Format     string      `env:"-" placeholder:"F" help:"Default: told by content."`
	AllowEmpty bool        `env:"-" help:"With --format, take a file of zero bytes for a clean report."`
	Root       string      `env:"-" placeholder:"DIR" help:"The project's folder in reports with absolute paths. Default: the top of the Git work tree."`
	Submit     submitFlags `embed:""`
}

func (c *importCommand) Run(ctx context.Context) error {
	if at := slices.Index(c.Files, "-"); at >= 0 && slices.Contains(c.Files[at+1:], "-") {
		return errors.New("standard input can be read only once; give - once")
	}
	submission := apitype.Submission{Format: c.Format, AllowEmpty: c.AllowEmpty, Root: cmp.Or(c.Root, source.Top("."))}
	return c.Submit.run(ctx, ".", submission, func(context.Context, session) (inputs []client.Input, err error) {
		for _, path := range c.Files {
			input, err := client.OpenReport(path)
			if inputs = append(inputs, input); err != nil {
				return inputs, err
			}
		}
		return inputs, nil
	})
}

func (f *submitFlags) run(ctx context.Context, folder string, submission apitype.Submission, open func(context.Context, session) ([]client.Input, error)) error {
	return f.Connection.connect(ctx, func(ctx context.Context, s session) error {
		owner, err := s.Project(ctx, f.Project)
		if err != nil {
			return err
		}
		inputs, err := open(ctx, s)
		for _, input := range inputs {
			defer input.Close()
		}
		if err != nil {
			return err
		}
		origin := locate(ctx, folder, owner.DefaultBranch)
		submission.Branch, submission.Commit = *cmp.Or(f.Branch, &origin.Branch), cmp.Or(f.Commit, origin.Commit)
		submission.Reapply, submission.Key = f.Reapply, f.IdempotencyKey
		accepted, err := s.Submit(ctx, owner.Name, submission, inputs)
		if err != nil {
			return err
		}
		s.status.Say("Accepted as scan %d (job %d) of %s, %s", accepted.ID, accepted.JobID, accepted.Project, describeBranch(accepted.Branch))
		if f.NoWait {
			return f.Report.print(client.Outcome{Scan: accepted, URL: s.Link(accepted.ID)})
		}
		return f.Report.await(ctx, s, accepted.ID, accepted.JobID)
	})
}

func describeBranch(branch string) string {
	if branch == "" {
		return "on no branch"
	}
	return "on " + branch
}

// await ends with the verdict's exit status.
func (f reportFlags) await(ctx context.Context, s session, scanID, jobID int64) error {
	judged, err := s.Await(ctx, scanID)
	if err != nil {
		return fmt.Errorf("no verdict on scan %d (`vaglio job watch %d` waits again): %w", scanID, jobID, err)
	}
	outcome, err := s.Outcome(ctx, judged)
	if err != nil {
		return err
	}
	s.status.Clear()
	if err := f.print(outcome); err != nil {
		return err
	}
	return exitStatus(outcome.Exit())
}

func (f reportFlags) print(outcome client.Outcome) (err error) {
	if f.JSON {
		err = client.WriteJSON(os.Stdout, outcome)
	} else {
		_, err = fmt.Print(outcome.Text(client.IsTerminal(os.Stdout) && os.Getenv("NO_COLOR") == ""))
	}
	if err != nil || f.Markdown == "" {
		return err
	}
	file, err := os.OpenFile(f.Markdown, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666) //nolint:gosec // It is made to be published.
	if err != nil {
		return fmt.Errorf("--markdown: %w", err)
	}
	_, err = file.WriteString(outcome.Markdown() + "\n")
	return errors.Join(err, file.Close())
}
