package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"vaglio/internal/client"
	"vaglio/internal/model/apitype"
	"vaglio/internal/scanner/source"
)

type reportFlags struct {
	JSON          bool   `env:"-" help:"Print the outcome as JSON."`
	Markdown      string `env:"-" placeholder:"FILE" help:"Also append a summary for a pull request to this file."`
	CodeQuality   string `env:"-" placeholder:"FILE" help:"Also write what is to review as GitLab's code quality report."`
	NoAnnotations bool   `help:"Under GitHub Actions, do not annotate new findings at their lines."`

	// folder is the scanned folder's path in its repository, if this command uploaded it.
	folder *string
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
	return f.conclude(ctx, s, outcome)
}

// printable is the outcome of a scan or of a project's gate.
type printable interface{ Printout() client.Printout }

// conclude prints the outcome, writes what the pull request shows of it, and ends with its verdict's exit status.
func (f reportFlags) conclude(ctx context.Context, s session, outcome printable) (err error) {
	s.status.Clear()
	if err := f.print(outcome); err != nil {
		return err
	}
	printout := outcome.Printout()
	annotate := os.Getenv("GITHUB_ACTIONS") == "true" && !f.NoAnnotations
	if annotate || f.Markdown != "" || f.CodeQuality != "" {
		if printout, err = s.ForRequest(ctx, printout, f.folderOf); err != nil {
			return err
		}
	}
	if annotate {
		// The runner reads both streams, and JSON must stay alone on its own.
		out := os.Stdout
		if f.JSON {
			out = os.Stderr
		}
		_, err = out.WriteString(printout.Annotations())
	}
	if err := errors.Join(err, f.appendMarkdown(printout), f.writeCodeQuality(ctx, s, printout)); err != nil {
		return err
	}
	return exitStatus(client.ExitFor(printout.Outcome))
}

// folderOf returns the folder of the repository that a scan's paths start from. A scan of a folder has that as its target.
func (f reportFlags) folderOf(scan apitype.Scan) string {
	if f.folder != nil {
		return *f.folder
	}
	if scan.Input == "report" || !filepath.IsLocal(scan.Target) {
		return ""
	}
	if info, err := os.Stat(filepath.Join(cmp.Or(source.Top("."), "."), scan.Target)); err != nil || !info.IsDir() {
		return ""
	}
	return scan.Target
}

func (f reportFlags) print(outcome printable) error {
	if f.JSON {
		return client.WriteJSON(os.Stdout, outcome)
	}
	_, err := fmt.Print(outcome.Printout().Text(client.IsTerminal(os.Stdout) && os.Getenv("NO_COLOR") == ""))
	return err
}

func (f reportFlags) appendMarkdown(printout client.Printout) error {
	if f.Markdown == "" {
		return nil
	}
	file, err := os.OpenFile(f.Markdown, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666) //nolint:gosec // It is made to be published.
	if err != nil {
		return fmt.Errorf("--markdown: %w", err)
	}
	_, err = file.WriteString(printout.Markdown() + "\n")
	return errors.Join(err, file.Close())
}

// writeCodeQuality writes nothing for a scan without published findings: GitLab would show an empty report as all fixed.
func (f reportFlags) writeCodeQuality(ctx context.Context, s session, printout client.Printout) error {
	if f.CodeQuality == "" || !printout.HasFindings() {
		return nil
	}
	file, err := os.Create(f.CodeQuality)
	if err != nil {
		return fmt.Errorf("--code-quality: %w", err)
	}
	return errors.Join(s.WriteCodeQuality(ctx, file, printout), file.Close())
}
