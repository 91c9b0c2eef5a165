package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"vaglio/internal/client"
	"vaglio/internal/model/gitref"
	"vaglio/internal/scanner/source"
)

type clientCommands struct {
	Scan      scanCommand      `cmd:"" group:"Client" help:"Upload a folder's code, wait for the gate, and exit 0 pass, 1 fail, 2 error or 3 incomplete."`
	Import    importCommand    `cmd:"" group:"Client" help:"Do the same with reports that scanners wrote."`
	Gate      gateCommand      `cmd:"" group:"Client" help:"Judge a branch or a commit by all its uploads, and exit in the same way."`
	Upgrades  upgradesCommand  `cmd:"" group:"Client" help:"List the package upgrades that close findings, the most useful first."`
	Findings  findingsCommand  `cmd:"" group:"Client" help:"Print a branch's or a scan's findings as lines for an editor, or as SARIF."`
	SBOM      sbomCommand      `cmd:"" group:"Client" name:"sbom" help:"Print a scan's CycloneDX SBOM."`
	Decisions decisionCommands `cmd:"" group:"Client" help:"Decisions from other tools."`
	Job       jobCommands      `cmd:"" group:"Client" help:"Jobs on a server."`
}

// Flags that change what one command means have env:"-", so that a variable meant for another cannot reach them.
type connectionFlags struct {
	URL      string        `placeholder:"URL" help:"The server's address."`
	Token    string        `placeholder:"TOKEN" help:"An API token. Prefer the variable to the flag."`
	RetryFor time.Duration `default:"2m" help:"How long to keep trying when the server goes away."`
	Timeout  time.Duration `default:"1h" help:"How long the whole command may take."`
}

// session is a command's connection to the server, and its progress display.
type session struct {
	*client.Client
	status *client.Status
}

// connect runs work, and makes its error safe to print: it may quote the server, a file or a branch.
func (f connectionFlags) connect(ctx context.Context, work func(context.Context, session) error) error {
	status := client.NewStatus(os.Stderr)
	defer status.Clear()
	ctx, cancel := context.WithTimeoutCause(ctx, f.Timeout, fmt.Errorf("the %s of --timeout are over", f.Timeout))
	defer cancel()
	server, err := client.New(f.URL, f.Token, f.RetryFor, status)
	if err == nil {
		err = work(ctx, session{server, status})
	}
	if _, reported := errors.AsType[exitStatus](err); err == nil || reported {
		return err
	}
	return errors.New(client.Line(err.Error()))
}

// surroundings looks at the checkout that holds folder. The files in notCode are no change to it.
func surroundings(ctx context.Context, folder string, project client.Project, notCode ...string) client.Surroundings {
	checkout, err := source.Inspect(ctx, folder, notCode...)
	// Reports can be sent from a machine without Git. With it, what cannot be compared counts as changed.
	if err != nil && checkout.Commit != "" {
		checkout.Modified = "a file that Git could not compare"
	}
	return client.Surroundings{Checkout: checkout, Project: project, Getenv: os.Getenv}
}

// originHere returns the names that a scan from this folder would get. Local work that was never scanned goes by its branch.
func originHere(ctx context.Context, s session, project client.Project) (client.Origin, error) {
	here := surroundings(ctx, cmp.Or(source.Top("."), "."), project)
	origin, err := here.Locate(ctx)
	if err != nil || !gitref.IsLocal(origin.Branch) {
		return origin, err
	}
	scans, err := s.Scans(ctx, project.Name, origin.Branch)
	if len(scans) == 0 {
		origin.Branch = here.Checkout.Branch
	}
	return origin, err
}
