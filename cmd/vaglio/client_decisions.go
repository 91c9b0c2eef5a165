package main

import (
	"context"
	"fmt"
	"os"

	"vaglio/internal/client"
)

type decisionCommands struct {
	Import importDecisionsCommand `cmd:"" help:"Show what another tool's decisions would decide in a scan, and record them with --apply."`
}

type importDecisionsCommand struct {
	Scan       int64           `arg:"" help:"The scan's id."`
	File       string          `arg:"" help:"SARIF, CycloneDX VEX, OpenVEX, DefectDojo's findings or GitHub's alerts. - is standard input."`
	Apply      bool            `env:"-" help:"Record the decisions. Without it nothing changes."`
	JSON       bool            `env:"-" help:"Print the outcome as JSON."`
	Connection connectionFlags `embed:"" group:"Connection"`
}

func (c *importDecisionsCommand) Run(ctx context.Context) error {
	return c.Connection.connect(ctx, func(ctx context.Context, s session) error {
		file, err := client.OpenReport(c.File)
		if err != nil {
			return err
		}
		defer file.Close()
		result, err := s.PreviewDecisions(ctx, c.Scan, file)
		if err == nil && c.Apply {
			result, err = s.ImportDecisions(ctx, c.Scan, result.Revision, file)
		}
		if err != nil {
			return err
		}
		s.status.Clear()
		if c.JSON {
			return client.WriteJSON(os.Stdout, result)
		}
		_, err = fmt.Print(client.DecisionsText(result, c.Apply))
		return err
	})
}
