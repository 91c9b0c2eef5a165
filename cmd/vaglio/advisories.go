package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/queue/job"
	"vaglio/internal/queue/roster"
	"vaglio/internal/service/advisory"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
)

// advisoryFlags say where a worker gets updates.
type advisoryFlags struct {
	AdvisoryBase      string        `placeholder:"URL" help:"Download <Ecosystem>/all.zip from here. Default: OSV's bucket."`
	AdvisoryEcosystem []string      `placeholder:"NAME" help:"Download only these ecosystems, such as Go,npm,PyPI. Default: all, but a Linux distribution or GitHub Actions only once a scan needs it."`
	AdvisoryKEV       string        `name:"advisory-kev" placeholder:"URL" help:"Download the catalogue of known exploited vulnerabilities from here. Default: CISA, unless --advisory-base is set."`
	AdvisoryEPSS      string        `name:"advisory-epss" placeholder:"URL" help:"Download EPSS scores from here. Default: their publisher, unless --advisory-base is set."`
	AdvisoryMaxSize   size          `default:"2GiB" help:"Most bytes in one downloaded export."`
	AdvisoryStall     time.Duration `default:"1m" help:"How long a download may go without a byte."`
}

func (f advisoryFlags) source(offline bool) advisory.Source {
	lists := map[string]string{advisory.KEV: f.AdvisoryKEV, advisory.EPSS: f.AdvisoryEPSS}
	return advisory.Source{Base: f.AdvisoryBase, Lists: lists, Ecosystems: f.AdvisoryEcosystem, MaxBytes: int64(f.AdvisoryMaxSize), Stall: f.AdvisoryStall, Offline: offline}
}

type advisoryCommands struct {
	Import   advisoryImportCommand   `cmd:"" help:"Import a zip, a folder of <Ecosystem>/all.zip, or the KEV or EPSS file, and wait until it is active."`
	Update   advisoryUpdateCommand   `cmd:"" help:"Have a worker download what has changed, and wait until it is active."`
	Rollback advisoryRollbackCommand `cmd:"" help:"Make the previous generation active again."`
	Status   advisoryStatusCommand   `cmd:"" help:"Show the age and size of each ecosystem's data."`
}

// withAdvisories shows how the data stands once the work has succeeded.
func (f storeFlags) withAdvisories(ctx context.Context, work func(*advisory.Service) error) error {
	return f.withPool(ctx, func(pool *pgxpool.Pool) error {
		service := &advisory.Service{Pool: pool, JobLimits: job.DefaultLimits()}
		if err := work(service); err != nil {
			return err
		}
		status, err := service.Status(ctx, auth.Operator())
		if err != nil {
			return err
		}
		return printAdvisories(status)
	})
}

type confirmFlag struct {
	Confirm string `placeholder:"CODE" env:"-" help:"Activate data that was refused as older or smaller than the active data. The refusal gives the code."`
}

type advisoryImportCommand struct {
	confirmFlag
	Path      string     `arg:"" type:"path" help:"An OSV export, or a folder of them."`
	MaxUpload size       `default:"${max_upload}" help:"Most bytes in one export."`
	Store     storeFlags `embed:""`
}

func (c *advisoryImportCommand) Run(ctx context.Context) error {
	return c.Store.withAdvisories(ctx, func(service *advisory.Service) error {
		service.MaxUpload = int64(c.MaxUpload)
		accepted, err := service.ImportPath(ctx, auth.Operator(), c.Path, advisory.Options{Confirm: c.Confirm})
		if err != nil {
			return err
		}
		return followAdvisoryJob(ctx, service, accepted)
	})
}

type advisoryUpdateCommand struct {
	confirmFlag
	Store storeFlags `embed:""`
}

func (c *advisoryUpdateCommand) Run(ctx context.Context) error {
	return c.Store.withAdvisories(ctx, func(service *advisory.Service) error {
		if workers, err := roster.Alive(ctx, db.New(service.Pool)); err != nil {
			return err
		} else if len(workers) == 0 {
			return errors.New("no worker is running, and workers do the downloads; start the server, or use `vaglio advisories import`")
		}
		accepted, err := service.Update(ctx, auth.Operator(), advisory.Options{Confirm: c.Confirm})
		if err != nil {
			return err
		}
		return followAdvisoryJob(ctx, service, accepted)
	})
}

type advisoryRollbackCommand struct {
	Store storeFlags `embed:""`
}

func (c *advisoryRollbackCommand) Run(ctx context.Context) error {
	return c.Store.withAdvisories(ctx, func(service *advisory.Service) error {
		_, err := service.Rollback(ctx, auth.Operator(), 0)
		return err
	})
}

type advisoryStatusCommand struct {
	Store storeFlags `embed:""`
}

func (c *advisoryStatusCommand) Run(ctx context.Context) error {
	return c.Store.withAdvisories(ctx, func(*advisory.Service) error { return nil })
}

func printAdvisories(status advisory.Status) error {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	if status.Active == nil {
		fmt.Fprintln(out, "There is no advisory data yet.")
	} else {
		fmt.Fprintf(out, "Generation %d is active.\n", status.Active.ID)
	}
	if status.Previous != nil {
		fmt.Fprintf(out, "A rollback returns to generation %d.\n", status.Previous.ID)
	}
	if len(status.Jobs) > 0 {
		fmt.Fprintf(out, "Latest %s, job %d: %s\n", status.Jobs[0].Origin, status.Jobs[0].ID, status.Jobs[0].Step())
	}
	fmt.Fprintln(out, "\nECOSYSTEM\tSTATE\tADVISORIES\tSIZE\tFETCHED\tNEWEST RECORD")
	for _, e := range slices.Concat(status.Ecosystems, status.Threats) {
		if e.State == advisory.Missing {
			fmt.Fprintf(out, "%s\t%s\t-\t-\t-\t-\n", e.Name, e.State)
			continue
		}
		fmt.Fprintf(out, "%s\t%s\t%d\t%s\t%s\t%s\n", e.Name, e.State, e.Records, humanize.IBytes(uint64(e.Bytes)), humanize.Time(e.FetchedAt), e.NewestDate())
	}
	if status.Wanting() != "" {
		fmt.Fprintln(out, "\nA scan with packages of a missing or stale ecosystem is partial.")
	}
	return out.Flush()
}
