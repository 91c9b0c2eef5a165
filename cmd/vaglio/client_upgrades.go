package main

import (
	"context"
	"os"

	"vaglio/internal/client"
)

type upgradesCommand struct {
	Project    string          `required:"" placeholder:"NAME" help:"The project to ask about."`
	Branch     string          `env:"-" xor:"subject" placeholder:"NAME" help:"Default: the default branch."`
	Release    string          `env:"-" xor:"subject" placeholder:"NAME" help:"Ask about this release."`
	Connection connectionFlags `embed:"" group:"Connection"`
}

func (c *upgradesCommand) Run(ctx context.Context) error {
	return c.Connection.connect(ctx, func(ctx context.Context, s session) error {
		project, err := s.Project(ctx, c.Project)
		if err != nil {
			return err
		}
		list, err := s.Upgrades(ctx, project.Name, client.Subject{Branch: c.Branch, Release: c.Release})
		if err != nil {
			return err
		}
		return client.PrintUpgrades(os.Stdout, list.Upgrades)
	})
}
