package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/service/auth"
	"vaglio/web"
)

type userCommands struct {
	Reset userResetCommand `cmd:"" help:"Print a one-time link with which someone sets a new password."`
}

type userResetCommand struct {
	Name      string     `arg:"" help:"The account's name."`
	PublicURL string     `default:"http://127.0.0.1:8080" placeholder:"URL" help:"Where people reach the server."`
	Store     storeFlags `embed:""`
}

func (c *userResetCommand) Run(ctx context.Context) error {
	return c.Store.withPool(ctx, func(pool *pgxpool.Pool) error {
		link, err := auth.New(pool).ResetLink(ctx, auth.Operator(), c.Name)
		if err == nil {
			_, err = fmt.Println(strings.TrimRight(c.PublicURL, "/") + web.LinkPath + link.Secret)
		}
		return err
	})
}
