package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	reports "vaglio/internal/scanner/report"
	"vaglio/internal/testkit/synthetic"
	"vaglio/test/harness"
)

// generate returns a report that no earlier measurement has used.
func (b *bench) generate(format string, count int, shape synthetic.Shape) []byte {
	var file bytes.Buffer
	check(synthetic.Write(&file, format, count, b.seed, shape))
	b.seed++
	return file.Bytes()
}

// publish times a report from its first byte to its verdict.
func (b *bench) publish(project, query string, file []byte, count int) (done apitype.Scan, took time.Duration) {
	took = timed(func() { done = must(b.Scan(project, query, bytes.NewReader(file))) })
	expect(done.Summary.Total+done.Summary.Components == count && done.PublishedAt != nil, "scan %d is %s with %d findings: %v", done.ID, done.Status, done.Summary.Total, done.Error)
	return done, took
}

// bareCopy is the faster of two binary COPYs of a first scan's rows, encoded beforehand, into an empty table with
// an index on the id and one on scan and fingerprint: the least that it takes to store findings and find them again.
func (b *bench) bareCopy(scanID int64) time.Duration {
	ctx, conn := context.Background(), b.sql().PgConn()
	first, last := finding.IDRange(scanID)
	var rows bytes.Buffer
	must(conn.CopyTo(ctx, &rows, fmt.Sprintf("COPY (SELECT * FROM findings WHERE id BETWEEN %d AND %d ORDER BY id) TO STDOUT (FORMAT binary)", first, last)))
	once := func() time.Duration {
		b.exec("CREATE TABLE bare_copy (LIKE findings INCLUDING ALL, UNIQUE (scan_id, fingerprint)) WITH (toast_tuple_target = 8160)")
		defer b.exec("DROP TABLE bare_copy")
		return timed(func() {
			must(conn.CopyFrom(ctx, bytes.NewReader(rows.Bytes()), "COPY bare_copy FROM STDIN (FORMAT binary)"))
		})
	}
	return min(once(), once())
}

// besideCopy publishes several reports of one kind, each in a project of its own, and returns the medians.
func (b *bench) besideCopy(runs, count int, shape synthetic.Shape, query string) (took, copyTime time.Duration) {
	var times, copyTimes samples
	for range runs {
		file, project := b.generate("sarif", count, shape), b.newProject()
		b.exec("CHECKPOINT")
		done, took := b.publish(project, query, file, count)
		times, copyTimes = append(times, took), append(copyTimes, b.bareCopy(done.ID))
	}
	return times.median(), copyTimes.median()
}

func (b *bench) storedBytes() (size float64) {
	check(b.sql().QueryRow(context.Background(),
		"SELECT sum(pg_total_relation_size(name))::float8 FROM unnest('{findings,rules,facets,scans,scan_identities}'::regclass[]) AS name").Scan(&size))
	return size
}

func (b *bench) publication() {
	const runs, large = 5, 100_000
	for _, count := range []int{100, 10_000} {
		took, copyTime := b.besideCopy(runs, count, synthetic.Plain, "")
		compare(thousands(count)+" findings, first byte to verdict", took, "COPY", copyTime)
	}
	before := b.storedBytes()
	took, copyTime := b.besideCopy(runs, large, synthetic.Plain, "")
	compare("100,000 findings, first byte to verdict", took, "COPY", copyTime)
	report("storage, indexes included", (b.storedBytes()-before)/(runs*large), "bytes a finding")

	project, file := b.newProject(), b.generate("sarif", large, synthetic.Plain)
	b.publish(project, "branch=main", file, large)
	compare("the same against a baseline of 100,000", sample(3, func(int) { b.publish(project, "branch=main", file, large) }).median(), "COPY", copyTime)

	path := filepath.Join(b.scratch, "report.sarif")
	check(os.WriteFile(path, file, 0o600))
	project = b.newProject()

	compare("the same through `vaglio import`", sample(3, func(int) { b.client("import", path, "--project", project, "--branch", "topic") }).median(), "COPY", copyTime)

	pages := b.pages()
	compare("the same through the submit page", sample(3, func(int) { must(b.Wait(pages.submit(project, file))) }).median(), "COPY", copyTime)
}

// client runs a client command and expects it to reach a verdict.
func (b *bench) client(arguments ...string) {
	command := must(harness.Command(arguments...))
	command.Env = append(command.Env, "VAGLIO_URL="+b.URL, "VAGLIO_TOKEN="+b.Token)
	output, _ := command.CombinedOutput()
	expect(slices.Contains([]int{0, 1, 3}, command.ProcessState.ExitCode()), "vaglio %s: %s\n%s", arguments[0], command.ProcessState, output)
}

func (b *bench) shapes() {
	for _, shape := range synthetic.Shapes[1:] {
		took, copyTime := b.besideCopy(3, 100_000, shape, "")
		compare(fmt.Sprintf("100,000 findings, %s", shape), took, "COPY", copyTime)
	}
}

func (b *bench) formats() {
	for _, format := range reports.Formats() {
		var cells []any
		for _, size := range []struct{ count, runs int }{{100, 9}, {50_000, 3}} {
			project, times := b.newProject(), samples{}
			for range size.runs {
				_, took := b.publish(project, "", b.generate(format, size.count, synthetic.Plain), size.count)
				times = append(times, took)
			}
			cells = append(cells, amount(ms(times.median()), "ms"))
		}
		printRow(format+": 100 entries; 50,000", fmt.Sprintf("%s; %s", cells...), "", "")
	}
}

func (b *bench) smallScans() {
	const count, scans, clients = 100, 500, 16
	files := make([][]byte, 50)
	for i := range files {
		files[i] = b.generate("sarif", count, synthetic.Plain)
	}
	project := b.newProject()
	report("100 findings, submit to verdict", ms(sample(len(files), func(i int) { b.publish(project, "branch=main", files[i], count) }).median()),
		"ms")

	queue := make(chan int, scans)
	for i := range scans {
		queue <- i
	}
	close(queue)
	var group sync.WaitGroup
	took := timed(func() {
		for range clients {
			project := b.newProject()
			group.Go(func() {
				for i := range queue {
					b.publish(project, "branch=main", files[i%len(files)], count)
				}
			})
		}
		group.Wait()
	})
	report("500 such scans from 16 clients", scans/took.Seconds(), "a second")
}

// firstAlerts times a first scan of the default branch, which also opens an alert for each finding.
func (b *bench) firstAlerts() {
	took, copyTime := b.besideCopy(5, 100_000, synthetic.Plain, "branch=main")
	compare("100,000 findings that open as many alerts", took, "COPY", copyTime)
}
