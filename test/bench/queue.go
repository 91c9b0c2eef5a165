package main

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"

	"vaglio/internal/store/postgres/cluster"
	"vaglio/internal/testkit/synthetic"
	"vaglio/test/harness"
)

// buffersToAccept counts the buffers that PostgreSQL reads while a web process without a worker accepts that many scans.
func (b *bench) buffersToAccept(scans int) int64 {
	project, file := b.newProject(), b.generate("sarif", 1, synthetic.Plain)
	// The statistics are those of a new server's first ten scans, the worst that autovacuum leaves for a burst.
	for range 10 {
		b.publish(project, "branch=main", file, 1)
	}
	b.exec("ANALYZE")
	check(b.Stop())
	b.database = nil
	url, release, err := cluster.Attach(context.Background(), cluster.Options{DataDir: b.DataDir, Offline: true, Log: slog.Default()})
	check(err)
	defer func() { check(release()) }()
	// A connection reports its counts at the latest when it ends, so the process runs once idle and once with the work.
	run := func(scans int) int64 {
		const counted = "SELECT blks_hit + blks_read FROM pg_stat_database WHERE datname = current_database()"
		before := b.count(counted)
		web := must(harness.Start(must(harness.Command("web", "--data-dir", b.DataDir, "--database-url", url, "--listen", "127.0.0.1:0"))))
		client := harness.Client{URL: must(web.Await(`Vaglio is at (\S+)\n`)), Token: b.Token}
		for n := range scans {
			must(client.Submit(project, fmt.Sprintf("branch=main&commit=%040x", n), bytes.NewReader(file)))
		}
		check(web.Stop())
		harness.Eventually(func() bool {
			return b.count("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'vaglio'") == 0
		})
		return b.count(counted) - before
	}
	idle := run(0)
	return run(scans) - idle
}

func (b *bench) queue() {
	var few int64
	b.alone(func(other *bench) { few = other.buffersToAccept(300) })
	many := b.buffersToAccept(3000)
	printRow("accepting 3,000 scans that no worker takes", amount(float64(many), "buffers"), amount(float64(few), "buffers")+" for 300", fmt.Sprintf("%.2f", float64(many)/float64(few)))
}
