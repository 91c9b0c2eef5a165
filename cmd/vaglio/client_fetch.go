package main

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"strings"

	"vaglio/internal/client"
	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gitref"
	"vaglio/internal/model/scanstatus"
	"vaglio/internal/scanner/source"
)

// scanChoice names a scan by its id, or as the latest of a project's branch.
type scanChoice struct {
	Scan       int64           `arg:"" optional:"" help:"A scan's id. Default: the latest of --project and --branch."`
	Project    string          `placeholder:"NAME" help:"The project, when no scan is named."`
	Branch     *string         `placeholder:"NAME" help:"Default: the one checked out here. Empty for any."`
	Connection connectionFlags `embed:"" group:"Connection"`
}

// fetch ends with the status for "incomplete" after writing from a scan that is not complete.
func (c *scanChoice) fetch(ctx context.Context, fits func(apitype.Scan) bool, write func(context.Context, session, int64) error) error {
	return c.Connection.connect(ctx, func(ctx context.Context, s session) error {
		chosen, err := c.choose(ctx, s, fits)
		if err != nil {
			return err
		}
		s.status.Clear()
		if err := write(ctx, s, chosen.ID); err != nil || chosen.Status == scanstatus.Completed {
			return err
		}
		s.status.Say("The status of scan %d is %s, so this may not be all: %s", chosen.ID, chosen.Status, s.Link(chosen.ID))
		return exitStatus(client.ExitIncomplete)
	})
}

func (c *scanChoice) choose(ctx context.Context, s session, fits func(apitype.Scan) bool) (apitype.Scan, error) {
	if c.Scan != 0 {
		return s.Scan(ctx, c.Scan, 0)
	}
	if c.Project == "" {
		return apitype.Scan{}, errors.New("name a scan's id, or a project with --project or VAGLIO_PROJECT")
	}
	owner, err := s.Project(ctx, c.Project)
	if err != nil {
		return apitype.Scan{}, err
	}
	branch, err := branchHere(ctx, s, owner, c.Branch)
	if err != nil {
		return apitype.Scan{}, err
	}
	return s.Latest(ctx, owner.Name, branch, fits)
}

// branchHere returns the named branch, or else the name that a scan from this folder would get. Local
// work that was never scanned is shown as its branch.
func branchHere(ctx context.Context, s session, project client.Project, named *string) (string, error) {
	if named != nil {
		return *named, nil
	}
	here := surroundings(ctx, cmp.Or(source.Top("."), "."), project)
	origin, err := here.Locate(ctx)
	if err != nil || !gitref.IsLocal(origin.Branch) {
		return origin.Branch, err
	}
	scans, err := s.Scans(ctx, project.Name, origin.Branch)
	if len(scans) == 0 {
		return here.Checkout.Branch, err
	}
	return origin.Branch, nil
}

type findingsCommand struct {
	Choice   scanChoice `embed:""`
	Format   string     `env:"-" enum:"lines,sarif" default:"lines" help:"lines (path:line:column: message) or sarif."`
	State    string     `env:"-" placeholder:"S,S" help:"Default: open,needs_review for lines, and all for SARIF."`
	Severity string     `env:"-" placeholder:"S,S" help:"Only these severities."`
	Path     string     `env:"-" placeholder:"PREFIX" help:"Only under this path."`
	New      bool       `env:"-" help:"Only findings that are not in the baseline."`
}

func (c *findingsCommand) Run(ctx context.Context) error {
	filter := url.Values{"state": {c.State}, "severity": {c.Severity}, "path": {c.Path}}
	if c.New {
		filter.Set("new", "true")
	}
	// A later scan that failed must not be passed over for an older, cleaner one.
	return c.Choice.fetch(ctx, apitype.Scan.Final, func(ctx context.Context, s session, id int64) error {
		if c.Format == "sarif" {
			return s.WriteSARIF(ctx, os.Stdout, id, filter)
		}
		filter.Set("state", cmp.Or(c.State, strings.Join(finding.CountedStates(), ",")))
		return s.WriteLines(ctx, os.Stdout, id, filter)
	})
}

type sbomCommand struct {
	Choice scanChoice `embed:""`
}

func (c *sbomCommand) Run(ctx context.Context) error {
	return c.Choice.fetch(ctx, func(candidate apitype.Scan) bool { return candidate.Final() && candidate.HasSBOM },
		func(ctx context.Context, s session, id int64) error { return s.WriteSBOM(ctx, os.Stdout, id) })
}
