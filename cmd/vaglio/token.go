package main

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/service/auth"
)

type tokenCommands struct {
	Create tokenCreateCommand `cmd:"" help:"Make an API token and print it alone."`
}

type tokenCreateCommand struct {
	Name      string        `required:"" help:"What the token is for."`
	Role      string        `required:"" enum:"admin,maintainer,reviewer,submitter,viewer" help:"admin, maintainer, reviewer, submitter or viewer."`
	Project   string        `help:"The only project that it sees."`
	ExpiresIn time.Duration `help:"How long it lasts, such as 2160h. Default: for ever."`
	Store     storeFlags    `embed:""`
}

func (c *tokenCreateCommand) Run(ctx context.Context) error {
	request := auth.NewToken{Name: c.Name, Role: auth.Role(c.Role), Project: c.Project}
	if c.ExpiresIn != 0 {
		request.ExpiresAt = new(time.Now().Add(c.ExpiresIn))
	}
	return c.Store.withPool(ctx, func(pool *pgxpool.Pool) error {
		token, err := auth.New(pool).CreateToken(ctx, auth.Operator(), request)
		if err == nil {
			_, err = fmt.Println(token.Secret)
		}
		return err
	})
}
