package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"vaglio/internal/client"
)

type gateCommand struct {
	Project    string          `required:"" placeholder:"NAME" help:"The project to ask about."`
	Branch     *string         `env:"-" xor:"subject" placeholder:"NAME" help:"Judge all that stands for this branch. Default outside CI: the one checked out."`
	Commit     *string         `env:"-" xor:"subject" placeholder:"ID" help:"Judge all uploads for this commit. Default in CI: the one being built."`
	Release    *string         `env:"-" xor:"subject" placeholder:"NAME" help:"Judge this release."`
	Wait       time.Duration   `env:"-" placeholder:"DURATION" help:"How long to wait for required scanners that have not uploaded yet. Accepted scans are always waited for."`
	Report     reportFlags     `embed:""`
	Connection connectionFlags `embed:"" group:"Connection"`
}

func (c *gateCommand) Run(ctx context.Context) error {
	return c.Connection.connect(ctx, func(ctx context.Context, s session) error {
		project, err := s.Project(ctx, c.Project)
		if err != nil {
			return err
		}
		subject, err := c.subject(ctx, s, project)
		if err != nil {
			return err
		}
		judged, err := s.AwaitGate(ctx, project.Name, subject, c.Wait)
		if err != nil {
			return fmt.Errorf("no verdict on %s: %w", subject, err)
		}
		outcome, err := s.GateOutcome(ctx, judged)
		if err != nil {
			return err
		}
		return c.Report.conclude(ctx, s, outcome)
	})
}

func (c *gateCommand) subject(ctx context.Context, s session, project client.Project) (client.Subject, error) {
	if given := cmp.Or(c.Branch, c.Commit, c.Release); given != nil {
		// An unset shell variable must not turn this into a question about other code.
		if strings.TrimSpace(*given) == "" {
			return client.Subject{}, errors.New("the branch, commit or release to judge is empty")
		}
		none := new("")
		return client.Subject{Branch: *cmp.Or(c.Branch, none), Commit: *cmp.Or(c.Commit, none), Release: *cmp.Or(c.Release, none)}, nil
	}
	origin, err := originHere(ctx, s, project)
	switch {
	case err != nil:
		return client.Subject{}, err
	// In CI the branch may have moved on, or still stand as the commit before left it.
	case origin.Commit != "" && (origin.InCI || origin.Branch == ""):
		return client.Subject{Commit: origin.Commit}, nil
	case origin.Branch != "" && !origin.InCI:
		return client.Subject{Branch: origin.Branch}, nil
	}
	return client.Subject{}, errors.New("there is no checkout here that says what to judge; name a --branch or a --commit")
}
