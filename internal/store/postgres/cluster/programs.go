package cluster

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"vaglio/internal/model/fault"
)

const oldestMajor = 15

// packagedFolders are where Debian, Red Hat, Alpine and Homebrew keep programs off the PATH.
var packagedFolders = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/usr/libexec/postgresql*",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
}

// Program returns the path of one of PostgreSQL's client programs, such as pg_dump:
// of the version of the data folder's cluster, if it has one.
func Program(ctx context.Context, options Options, name string) (string, error) {
	folder, err := folderOf(options)
	if err != nil {
		return "", err
	}
	major, err := folder.major()
	if err != nil {
		return "", err
	}
	return ProgramFor(ctx, options, name, major)
}

// ProgramFor is Program for a server of the given major version. It prefers that very version,
// and otherwise takes the nearest newer one.
func ProgramFor(ctx context.Context, options Options, name string, major int) (string, error) {
	var nearest installation
	for found := range installations(ctx, options, name) {
		if found.major == major {
			return filepath.Join(found.bin, name), nil
		}
		if found.major >= max(major, oldestMajor) && (nearest.bin == "" || found.major < nearest.major) {
			nearest = found
		}
	}
	if nearest.bin != "" {
		return filepath.Join(nearest.bin, name), nil
	}
	if options.BinDir != "" {
		return "", fault.PostgresMissing.New("--postgres-bin %s holds no %s of PostgreSQL %d or later", options.BinDir, name, max(major, oldestMajor))
	}
	bin, err := download(ctx, options, major)
	if err != nil {
		return "", fault.PostgresMissing.New("found no %s of PostgreSQL %d or later, and %w. %s", name, max(major, oldestMajor), err, installAdvice())
	}
	return filepath.Join(bin, name), nil
}

// findServer returns the folder of a server for a cluster of that major version; 0 means a new one.
func findServer(ctx context.Context, options Options, major int) (string, error) {
	var passedOver string
	for found := range installations(ctx, options, "postgres") {
		switch {
		case found.major < oldestMajor || major != 0 && found.major != major:
			passedOver += fmt.Sprintf(" (%s is version %d)", found.bin, found.major)
		case isRoot() && options.BinDir == "" && !openToAll(found.bin):
			passedOver += fmt.Sprintf(" (%s is closed to unprivileged accounts)", found.bin)
		default:
			return found.bin, nil
		}
	}
	bin, err := "", fmt.Errorf("--postgres-bin %s does not hold it", options.BinDir)
	if options.BinDir == "" {
		if bin, err = download(ctx, options, major); err == nil {
			return bin, nil
		}
	}
	if major != 0 {
		return "", fault.PostgresVersion.New("the data folder belongs to PostgreSQL %d, which was not found%s, and %w. "+
			"Install version %d or name its programs' folder with --postgres-bin. "+
			"To change version, run vaglio backup with the old one and vaglio restore into a new --data-dir", major, passedOver, err, major)
	}
	return "", fault.PostgresMissing.New("found no PostgreSQL %d or later%s, and %w. %s, or use a running server with --database-url",
		oldestMajor, passedOver, err, installAdvice())
}

type installation struct {
	bin   string
	major int
}

// installations yields each folder that has the program, with its version. It is lazy because
// learning a version means running the program, which delays start-up.
func installations(ctx context.Context, options Options, name string) iter.Seq[installation] {
	return func(yield func(installation) bool) {
		version := regexp.MustCompile(`\(PostgreSQL\) (\d+)`)
		seen := map[string]bool{}
		for bin := range binFolders(ctx, options) {
			program, err := filepath.EvalSymlinks(filepath.Join(bin, name))
			// Debian's pg_wrapper picks a version by rules of its own.
			if err != nil || seen[program] || filepath.Base(program) != name || !filepath.IsAbs(program) {
				continue
			}
			seen[program] = true
			output, _ := exec.CommandContext(ctx, program, "--version").Output()
			if match := version.FindSubmatch(output); match != nil {
				major, _ := strconv.Atoi(string(match[1]))
				if !yield(installation{bin: filepath.Dir(program), major: major}) {
					return
				}
			}
		}
	}
}

func binFolders(ctx context.Context, options Options) iter.Seq[string] {
	return func(yield func(string) bool) {
		if options.BinDir != "" {
			bin, _ := filepath.Abs(options.BinDir)
			yield(bin)
			return
		}
		folders := filepath.SplitList(os.Getenv("PATH"))
		for _, pattern := range packagedFolders {
			matches, _ := filepath.Glob(pattern)
			slices.SortFunc(matches, func(a, b string) int { return cmp.Compare(b, a) }) // Newest first.
			folders = append(folders, matches...)
		}
		for _, bin := range folders {
			if !yield(bin) {
				return
			}
		}
		if output, err := exec.CommandContext(ctx, "pg_config", "--bindir").Output(); err == nil {
			yield(strings.TrimSpace(string(output)))
		}
	}
}

// openToAll reports whether any account can pass through every folder of the path.
func openToAll(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o001 != 0 && (path == "/" || openToAll(filepath.Dir(path)))
}
