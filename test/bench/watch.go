package main

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"vaglio/internal/model/apitype"
)

const (
	watchedProjects, watchedPackages = 1000, 1000
	// Projects draw their packages from this many, each in one of five versions.
	registryPackages = 20_000
	// The first export has this many advisories, and each day brings dailyAdvisories more.
	firstAdvisories, dailyAdvisories = 20_000, 200
	// One project in this many has the package that a day's advisory is about.
	affectedOneIn = 50
)

// npmExport is an OSV export of invented advisories. Each entry is a package and the version that fixes it.
type npmExport [][2]string

func (e npmExport) zip() []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for n, advisory := range e {
		must(fmt.Fprintf(must(archive.Create(fmt.Sprintf("BENCH-%d.json", n))), `{"id": "BENCH-%d", "modified": "2026-01-01T00:00:00Z",
			"aliases": ["CVE-2026-%d"], "summary": "A flaw in %s", "details": %q, "database_specific": {"severity": "MODERATE"},
			"affected": [{"package": {"ecosystem": "npm", "name": %[3]q}, "ranges": [{"type": "SEMVER", "events": [{"introduced": "0"}, {"fixed": %[5]q}]}]}]}`,
			n, 10_000+n, advisory[0], strings.Repeat("What goes wrong, and when. ", 30), advisory[1]))
	}
	check(archive.Close())
	return file.Bytes()
}

// withUnused adds advisories on packages that no project has, as most real ones are.
func (e npmExport) withUnused(count int) npmExport {
	for range count {
		e = append(e, [2]string{fmt.Sprint("unused-", len(e)), "9.0.0"})
	}
	return e
}

// npmSBOM has the named packages, and enough from the registry to make up the count.
func npmSBOM(random *rand.Rand, count int, named ...string) []byte {
	var components []string
	add := func(name string, version int) {
		components = append(components, fmt.Sprintf(`{"type": "library", "name": %q, "version": "%d.0.0", "purl": "pkg:npm/%[1]s@%[2]d.0.0"}`, name, version))
	}
	for _, name := range named {
		add(name, 1)
	}
	for _, n := range random.Perm(registryPackages)[:count-len(named)] {
		add(fmt.Sprint("package-", n), 1+random.IntN(5))
	}
	return []byte(`{"bomFormat": "CycloneDX", "specVersion": "1.5", "components": [` + strings.Join(components, ",") + `]}`)
}

// watch times advisory updates over many projects, beside one that has every project matched again.
func (b *bench) watch() {
	var export npmExport
	for n := 0; n < registryPackages; n += 20 {
		export = append(export, [2]string{fmt.Sprint("package-", n), "3.0.0"})
	}
	export = export.withUnused(firstAdvisories - len(export))
	b.update(export, 0)
	b.submitWatchedProjects()
	b.exec("VACUUM ANALYZE")

	export = export.withUnused(dailyAdvisories)
	_, quiet := b.update(export, 0)
	export = append(export.withUnused(dailyAdvisories-1), [2]string{"in-some", "2.0.0"})
	whole, daily := b.update(export, watchedProjects/affectedOneIn)
	_, all := b.update(append(export, [2]string{"in-all", "2.0.0"}), watchedProjects)

	size := fmt.Sprintf("%s projects of %s packages", thousands(watchedProjects), thousands(watchedPackages))
	compare(fmt.Sprintf("watching %s, after an update that changes %d", size, watchedProjects/affectedOneIn), daily, "rechecking all", all)
	compare("the same, after an update that changes none", quiet, "rechecking all", all)
	report(fmt.Sprintf("the update that changes %d, from the upload of %s advisories to the last recheck", watchedProjects/affectedOneIn, thousands(len(export))), ms(whole), "ms")
	b.upgrades(100)
	b.upgrades(registryPackages)
}

func (b *bench) submitWatchedProjects() {
	var submitting errgroup.Group
	submitting.SetLimit(4)
	for i := range watchedProjects {
		submitting.Go(func() error {
			name, named := fmt.Sprint("watched-", i), []string{"in-all"}
			if i%affectedOneIn == 0 {
				named = append(named, "in-some")
			}
			if err := b.CreateProject(name); err != nil {
				return err
			}
			_, err := b.Scan(name, "branch=main", bytes.NewReader(npmSBOM(rand.New(rand.NewPCG(b.seed, uint64(i))), watchedPackages, named...)))
			return err
		})
	}
	check(submitting.Wait())
}

// watchingState tells whether every standing SBOM has been compared with the active data, and what the jobs after $1 came to.
const watchingState = `
SELECT NOT EXISTS (SELECT FROM jobs WHERE finished_at IS NULL) AND NOT EXISTS (
		SELECT FROM parts JOIN sbom_watches ON scan_id = latest_scan_id
		WHERE scanner = 'dependencies' AND generation <> (SELECT id FROM advisory_generations WHERE role = 'active')),
	count(*) FILTER (WHERE kind = 'recheck' AND status = 'completed'), coalesce(max(finished_at) - min(created_at), '0')
FROM jobs WHERE id > $1 AND kind IN ('watch', 'recheck')`

// update imports the export and waits for its rechecks. It returns the whole time, and the part from the start of the comparison on.
func (b *bench) update(export npmExport, rechecks int) (whole, watching time.Duration) {
	file := export.zip()
	var accepted struct{ ID int64 }
	var rechecked int
	whole = timed(func() {
		check(b.Call(http.MethodPost, "/advisories/import", bytes.NewReader(file), &accepted))
		for done, began := false, time.Now(); !done; {
			expect(time.Since(began) < 15*time.Minute, "the update did not end")
			time.Sleep(200 * time.Millisecond)
			check(b.sql().QueryRow(context.Background(), watchingState, accepted.ID).Scan(&done, &rechecked, &watching))
		}
	})
	expect(rechecked == rechecks, "the update had %d projects rechecked, not %d", rechecked, rechecks)
	return whole, watching
}

// upgrades times the three ways to ask what to upgrade, for an SBOM of that many packages.
func (b *bench) upgrades(packages int) {
	project := b.newProject()
	done := must(b.Scan(project, "branch=main", bytes.NewReader(npmSBOM(rand.New(rand.NewPCG(b.seed, 0)), packages, "in-all"))))
	path := "/projects/" + project + "/upgrades"
	var list apitype.Upgrades
	endpoint := sample(21, func(int) { check(b.Call(http.MethodGet, path, nil, &list)) })
	expect(len(list.Upgrades) == done.Summary.Total, "%d upgrades for %d findings", len(list.Upgrades), done.Summary.Total)
	tab := sample(21, func(int) { b.pages().send(http.MethodGet, path, nil, http.StatusOK) })
	command := sample(5, func(int) { b.client("upgrades", "--project", project) })
	work := fmt.Sprintf("%d upgrades among %s packages: ", len(list.Upgrades), thousands(packages))
	report(work+"the endpoint", ms(endpoint.median()), "ms")
	report(work+"the tab", ms(tab.median()), "ms")
	report(work+"`vaglio upgrades`", ms(command.median()), "ms")
}
