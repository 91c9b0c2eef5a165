package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// sourceScans times `vaglio scan` with the built-in engines beside those engines' own programs.
func (b *bench) sourceScans() {
	cache := filepath.Join(b.scratch, "osv")
	check(os.MkdirAll(filepath.Join(cache, "osv-scanner"), 0o700))
	if b.advisories != "" {
		must(b.Operate("advisories", "import", b.advisories))
		check(os.CopyFS(filepath.Join(cache, "osv-scanner"), os.DirFS(b.advisories)))
	}
	if len(b.repositories) == 0 {
		b.repositories = []string{"."}
	}
	for _, repository := range b.repositories {
		repository = must(filepath.Abs(repository))
		peers := sample(3, func(int) {
			b.peer(cache, "syft", "scan", "dir:"+repository, "--quiet", "-o", "cyclonedx-json")
			b.peer(cache, "osv-scanner", "scan", "source", "--offline", "--no-resolve", "--no-call-analysis=all", "--no-ignore", "-r", "-f", "json", repository)
			b.peer(cache, "betterleaks", "dir", "--no-banner", "--report-format", "json", "--report-path", "-", repository)
		})
		name := b.projectWithBuiltInEngines()
		took := sample(3, func(int) { b.client("scan", repository, "--project", name) })
		files := bytes.Count(must(exec.Command("git", "-C", repository, "ls-files").Output()), []byte("\n"))
		compare(fmt.Sprintf("`vaglio scan` of %s, %s files", filepath.Base(repository), thousands(files)),
			took.median(), "Syft, osv-scanner, betterleaks", peers.median())
	}
}

func (b *bench) projectWithBuiltInEngines() string {
	name := b.newProject()
	must(b.sql().Exec(context.Background(), "UPDATE projects SET engines = '{secrets,sbom}' WHERE name = $1", name))
	return name
}

// peer runs a program offline. Their exit statuses also count findings, so a report on standard output is the sign of success.
func (b *bench) peer(cache, program string, arguments ...string) {
	command := exec.Command(program, arguments...)
	command.Dir = b.scratch
	command.Env = append(os.Environ(), "OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY="+cache, "SYFT_CHECK_FOR_APP_UPDATE=false",
		"SYFT_JAVASCRIPT_INCLUDE_DEV_DEPENDENCIES=true", "SYFT_GOLANG_USE_PACKAGES_LIB=false")
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	expect(len(output) > 0, "%s wrote no report: %v\n%s", program, err, complaints.String())
}
