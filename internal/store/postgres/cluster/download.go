package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

const newestMajor = 18

// releases are the builds whose checksums the library pins.
var releases = map[int]embedded.PostgresVersion{15: embedded.V15, 16: embedded.V16, 17: embedded.V17, 18: embedded.V18}

// rootCache is outside root's home, which the database's account cannot enter.
var rootCache = "/var/cache/vaglio"

// download returns the programs' folder of a pinned build, fetching it unless the cache has it.
func download(ctx context.Context, options Options, major int) (string, error) {
	version, ok := releases[cmp.Or(major, newestMajor)]
	if !ok {
		return "", fmt.Errorf("there is no download of version %d", major)
	}
	cache, err := cacheFolder()
	if err != nil {
		return "", fmt.Errorf("there is no folder to download it to: %w", err)
	}
	provider := embedded.DownloadProvider{
		CacheDir: filepath.Join(cache, "postgres"), BaseURL: options.Mirror, Offline: true,
		Client: &http.Client{Timeout: 30 * time.Minute},
	}
	request := embedded.BinaryRequest{Version: version, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH}
	build, err := provider.Acquire(ctx, request)
	if err != nil {
		if options.Offline {
			return "", errors.New("--offline forbids downloading it")
		}
		options.log().Info("Downloading PostgreSQL", "version", version, "to", provider.CacheDir)
		provider.Offline = false
		if build, err = provider.Acquire(ctx, request); err != nil {
			return "", fmt.Errorf("downloading it failed (--postgres-mirror sets another source): %w", err)
		}
	}
	// The library's lease only protects a build from being pruned, and Vaglio never prunes.
	if err := build.Release(); err != nil {
		return "", err
	}
	bin := filepath.Join(build.Dir, "bin")
	if isRoot() && !openToAll(bin) {
		if err := makeReadableToAll(cache); err != nil {
			return "", err
		}
	}
	return bin, checkRuns(ctx, bin)
}

// checkRuns finds out whether a downloaded build suits this system. It needs a recent glibc, among other libraries.
func checkRuns(ctx context.Context, bin string) error {
	output, err := exec.CommandContext(ctx, filepath.Join(bin, "postgres"), "--version").CombinedOutput()
	if err == nil {
		return nil
	}
	complaint, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
	return fmt.Errorf("the downloaded one, which needs glibc 2.36 or later, does not run here (%.300s)", cmp.Or(complaint, err.Error()))
}

func cacheFolder() (string, error) {
	if isRoot() {
		return rootCache, nil
	}
	base, err := os.UserCacheDir()
	return filepath.Join(base, "vaglio"), err
}

// makeReadableToAll lets every account read and run what root downloaded. Each folder's own mode changes
// after its contents, so if this is interrupted the top folder is still closed and the next start repeats it.
func makeReadableToAll(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		var info fs.FileInfo
		if entry.IsDir() {
			err = makeReadableToAll(path)
		} else if info, err = entry.Info(); err == nil && info.Mode().IsRegular() && filepath.Ext(path) != ".lock" {
			readAndRun := info.Mode() & 0o500
			err = os.Chmod(path, info.Mode().Perm()|readAndRun>>3|readAndRun>>6)
		}
		if err != nil {
			return err
		}
	}
	return os.Chmod(dir, 0o755)
}
