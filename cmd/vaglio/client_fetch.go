package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"vaglio/internal/client"
	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/scanstatus"
)

// scanChoice names a scan by its id, or a project's branch.
type scanChoice struct {
	Scan       int64           `arg:"" optional:"" help:"A scan's id. Without one, --project and --branch choose."`
	Project    string          `placeholder:"NAME" help:"The project, when no scan is named."`
	Branch     *string         `placeholder:"NAME" help:"Default: the one checked out here. Empty for the latest scan of any."`
	Connection connectionFlags `embed:"" group:"Connection"`
}

// branch returns the project's name and the chosen branch, which is empty for any. Both are empty if a scan is named.
func (c *scanChoice) branch(ctx context.Context, s session) (projectName, branch string, err error) {
	if c.Scan != 0 {
		return "", "", nil
	}
	if c.Project == "" {
		return "", "", errors.New("name a scan's id, or a project with --project or VAGLIO_PROJECT")
	}
	project, err := s.Project(ctx, c.Project)
	if err != nil || c.Branch != nil {
		return project.Name, *cmp.Or(c.Branch, new("")), err
	}
	origin, err := originHere(ctx, s, project)
	return project.Name, origin.Branch, err
}

// fromScan writes from the named scan, or else the latest that fits. It ends with the status for "incomplete" if that is not complete.
func (c *scanChoice) fromScan(ctx context.Context, s session, projectName, branch string, fits func(apitype.Scan) bool, write func(scanID int64) error) (err error) {
	var chosen apitype.Scan
	if c.Scan != 0 {
		chosen, err = s.Scan(ctx, c.Scan, 0)
	} else {
		chosen, err = s.Latest(ctx, projectName, branch, fits)
	}
	if err != nil {
		return err
	}
	s.status.Clear()
	if err := write(chosen.ID); err != nil || chosen.Status == scanstatus.Completed {
		return err
	}
	s.status.Say("The status of scan %d is %s, so this may not be all: %s", chosen.ID, chosen.Status, s.Link(chosen.ID))
	return exitStatus(client.ExitIncomplete)
}

// fromStanding writes from all that stands for a branch. It ends with the status for "incomplete" if a part of that is.
func fromStanding(ctx context.Context, s session, projectName, branch string, write func([]client.Selection) error) error {
	judged, err := s.Gate(ctx, projectName, client.Subject{Branch: branch}, 0)
	if err != nil {
		return err
	}
	if len(judged.Parts) == 0 {
		return fmt.Errorf("found no finished scan of the branch %s of %s; run `vaglio scan`, or name a scan's id or another --branch", branch, projectName)
	}
	s.status.Clear()
	if err := write(client.Standing(judged)); err != nil {
		return err
	}
	if at := slices.IndexFunc(judged.Parts, func(part apitype.Part) bool { return !part.Complete }); at >= 0 {
		id := judged.Parts[at].ScanID
		s.status.Say("Scan %d is incomplete, so this may not be all: %s", id, s.Link(id))
		return exitStatus(client.ExitIncomplete)
	}
	return nil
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
	return c.Choice.Connection.connect(ctx, func(ctx context.Context, s session) error {
		write := func(from []client.Selection) error {
			if c.Format == "sarif" {
				return s.WriteSARIF(ctx, os.Stdout, from, filter)
			}
			filter.Set("state", cmp.Or(c.State, strings.Join(finding.CountedStates(), ",")))
			return s.WriteLines(ctx, os.Stdout, from, filter)
		}
		projectName, branch, err := c.Choice.branch(ctx, s)
		switch {
		case err != nil:
			return err
		case branch != "":
			return fromStanding(ctx, s, projectName, branch, write)
		}
		// A later scan that failed must not be passed over for an older, cleaner one.
		return c.Choice.fromScan(ctx, s, projectName, "", apitype.Scan.Final, func(id int64) error { return write([]client.Selection{{ScanID: id}}) })
	})
}

type sbomCommand struct {
	Choice scanChoice `embed:""`
}

func (c *sbomCommand) Run(ctx context.Context) error {
	return c.Choice.Connection.connect(ctx, func(ctx context.Context, s session) error {
		projectName, branch, err := c.Choice.branch(ctx, s)
		if err != nil {
			return err
		}
		hasSBOM := func(candidate apitype.Scan) bool { return candidate.Final() && candidate.HasSBOM }
		return c.Choice.fromScan(ctx, s, projectName, branch, hasSBOM, func(id int64) error { return s.WriteSBOM(ctx, os.Stdout, id) })
	})
}
