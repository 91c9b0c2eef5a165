// Command vaglio is the server in all its roles, the operator's tools and the client.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"

	"vaglio/internal/model/fault"
	"vaglio/internal/scanner/engine/child"
	"vaglio/internal/store/postgres/cluster"
)

// version is set by the build.
var version string

const exitError = 2

type commands struct {
	Serve   serveCommand   `cmd:"" group:"Server" help:"Run web, worker and scanner, and PostgreSQL unless one is named."`
	Web     webCommand     `cmd:"" group:"Server" help:"Run only the pages and the API."`
	Worker  workerCommand  `cmd:"" group:"Server" help:"Run only a worker, with its scanner."`
	Scanner scannerCommand `cmd:"" group:"Server" help:"Run only a scanner, for workers that are given its address."`

	clientCommands

	Token      tokenCommands    `cmd:"" group:"Operator" help:"API tokens."`
	User       userCommands     `cmd:"" group:"Operator" help:"Accounts."`
	Advisories advisoryCommands `cmd:"" group:"Operator" help:"Advisory data."`
	Key        keyCommands      `cmd:"" group:"Operator" help:"The instance key."`
	Backup     backupCommand    `cmd:"" group:"Operator" help:"Write the whole database to a file, whether or not the server runs."`
	Restore    restoreCommand   `cmd:"" group:"Operator" help:"Fill an empty database from a backup, before the server starts."`

	Version versionCommand `cmd:"" help:"Print the version."`
}

// exitStatus is an error that has been reported already.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func main() {
	// An engine's process is this binary too, and must do nothing before it is confined.
	if len(os.Args) > 1 && os.Args[1] == "engine" {
		os.Exit(child.Main(os.Args[2:]))
	}
	os.Exit(run())
}

func newParser(options ...kong.Option) *kong.Kong {
	return kong.Must(&commands{}, append([]kong.Option{
		kong.Name("vaglio"), kong.Description("Submit security scans, review their findings and gate on the verdict."),
		kong.DefaultEnvars("VAGLIO"), kong.Vars{"data_dir": cluster.DefaultDataDir()}, defaultLimits(), advisorDefaults(),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 120}),
	}, options...)...)
}

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // A second Ctrl-C ends the process at once.
	arguments := os.Args[1:]
	if len(arguments) == 0 {
		arguments = []string{"--help"}
	}
	command, err := newParser(kong.BindTo(ctx, (*context.Context)(nil))).Parse(arguments)
	if err == nil {
		err = command.Run()
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	} else if err != nil {
		if coded, ok := errors.AsType[*fault.Error](err); ok {
			err = fmt.Errorf("%s: %w", coded.Code, err)
		}
		fmt.Fprintln(os.Stderr, "vaglio:", err)
		return exitError
	}
	return 0
}

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Println("vaglio", currentVersion())
	return err
}

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
