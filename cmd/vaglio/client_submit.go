package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"vaglio/internal/client"
	"vaglio/internal/model/apitype"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/scanner/source"
)

type submitFlags struct {
	Project        string          `required:"" placeholder:"NAME" help:"The project that the scan belongs to."`
	Branch         *string         `placeholder:"NAME" help:"Default: from the CI system or Git. Empty for none."`
	Commit         string          `placeholder:"ID" help:"Default: from Git or the CI system."`
	Target         *string         `placeholder:"NAME" help:"What is looked at. Default: the image or category that a report names, or a scanned folder's path in its repository."`
	Release        *string         `placeholder:"NAME" help:"Keep the scan as this release. Default: the tag that CI is building. Empty for none."`
	Reapply        bool            `help:"Carry earlier decisions over before the verdict, where the project allows that."`
	NoWait         bool            `env:"-" help:"Exit 0 once the scan is accepted, without a verdict."`
	IdempotencyKey string          `env:"-" placeholder:"KEY" help:"Makes running the same command again return the same scan."`
	Report         reportFlags     `embed:""`
	Connection     connectionFlags `embed:"" group:"Connection"`
}

type scanCommand struct {
	Folder string      `arg:"" optional:"" default:"." help:"In a Git work tree, what is ignored and not tracked stays behind."`
	Submit submitFlags `embed:""`
}

func (c *scanCommand) Run(ctx context.Context) error {
	return c.Submit.Connection.connect(ctx, func(ctx context.Context, s session) error {
		here, submission, err := c.Submit.prepare(ctx, s, c.Folder)
		if err != nil {
			return err
		}
		submission.Format = protocol.SourceFormat
		// A scan of one part of a repository must not replace that of another.
		submission.Target = *cmp.Or(c.Submit.Target, new(here.Checkout.Within(c.Folder)))
		c.Submit.Report.folder = new(here.Checkout.Within(c.Folder))
		s.status.Show("Packing "+c.Folder, "")
		archive, err := client.PackFolder(ctx, c.Folder)
		if err != nil {
			return err
		}
		defer archive.Close()
		return c.Submit.send(ctx, s, here.Project, submission, archive)
	})
}

type importCommand struct {
	Files      []string    `arg:"" name:"file" help:"Reports, plain or gzip, that form one scan. - is standard input. FORMAT:FILE names one file's format."`
	Format     string      `env:"-" placeholder:"F" help:"Default: told by content."`
	AllowEmpty bool        `env:"-" help:"Accept a report that examined no file and, with --format, a file of zero bytes."`
	Root       string      `env:"-" placeholder:"DIR" help:"The project's folder in reports with absolute paths. Default: the top of the Git work tree."`
	NoCode     bool        `help:"Do not add lines from the checkout to findings that a report gives without code."`
	Submit     submitFlags `embed:""`
}

func (c *importCommand) Run(ctx context.Context) error {
	formats, paths, err := splitFormats(c.Files)
	if err != nil {
		return err
	}
	if at := slices.Index(paths, "-"); at >= 0 && slices.Contains(paths[at+1:], "-") {
		return errors.New("standard input can be read only once; give - once")
	}
	return c.Submit.Connection.connect(ctx, func(ctx context.Context, s session) error {
		top := source.Top(".")
		here, submission, err := c.Submit.prepare(ctx, s, cmp.Or(top, "."), paths...)
		if err != nil {
			return err
		}
		submission.Format, submission.AllowEmpty, submission.Root = c.Format, c.AllowEmpty, cmp.Or(c.Root, top)
		reports := make([]client.Input, len(c.Files))
		for i, path := range paths {
			if reports[i], err = client.OpenReport(path); err != nil {
				return err
			}
			defer reports[i].Close()
			if reports[i], err = c.withCode(ctx, s, here, submission, reports[i]); err != nil {
				return err
			}
			defer reports[i].Close()
			reports[i].Format = formats[i]
		}
		return c.Submit.send(ctx, s, here.Project, submission, reports...)
	})
}

// withCode returns the report itself where there is nothing to add.
func (c *importCommand) withCode(ctx context.Context, s session, here client.Surroundings, submission apitype.Submission, report client.Input) (client.Input, error) {
	if c.NoCode || c.Format == protocol.SourceFormat {
		return report, nil
	}
	completed, added, err := here.AddCode(ctx, report, submission.Root)
	if added > 0 {
		s.status.Say("Added the checkout's lines to findings without code: %d. --no-code turns that off.", added)
	}
	return completed, err
}

// prepare finds out where the code in folder comes from, before any long work.
func (f *submitFlags) prepare(ctx context.Context, s session, folder string, reports ...string) (client.Surroundings, apitype.Submission, error) {
	project, err := s.Project(ctx, f.Project)
	if err != nil {
		return client.Surroundings{}, apitype.Submission{}, err
	}
	here := surroundings(ctx, folder, project, append([]string{f.Report.Markdown, f.Report.CodeQuality}, reports...)...)
	here.Branch, here.Commit = f.Branch, f.Commit
	origin, err := here.Locate(ctx)
	if err != nil {
		return here, apitype.Submission{}, err
	}
	if origin.Why != "" {
		s.status.Say("The scan is %s, because %s. --branch overrides that.", describeBranch(origin.Branch), origin.Why)
	}
	if advice := here.BranchAdvice(origin); advice != "" {
		s.status.Say("%s", advice)
	}
	return here, apitype.Submission{
		Branch: origin.Branch, Commit: origin.Commit, DefaultBranch: origin.DefaultBranch,
		Target: *cmp.Or(f.Target, new("")), Release: *cmp.Or(f.Release, &origin.Release), Reapply: f.Reapply, Key: f.IdempotencyKey,
	}, nil
}

func (f *submitFlags) send(ctx context.Context, s session, project client.Project, submission apitype.Submission, inputs ...client.Input) error {
	accepted, err := s.Submit(ctx, project.Name, submission, inputs)
	if err != nil {
		return err
	}
	where := describeBranch(accepted.Branch)
	if submission.Release != "" {
		where += ", as release " + submission.Release
	}
	s.status.Say("Accepted as scan %d (job %d) of %s, %s", accepted.ID, accepted.JobID, accepted.Project, where)
	if f.NoWait {
		outcome := client.Outcome{Scan: accepted, URL: s.Link(accepted.ID)}
		return errors.Join(f.Report.print(outcome), f.Report.appendMarkdown(outcome.Printout()))
	}
	return f.Report.await(ctx, s, accepted.ID, accepted.JobID)
}

func describeBranch(branch string) string {
	if branch == "" {
		return "on no branch"
	}
	return "on " + branch
}
