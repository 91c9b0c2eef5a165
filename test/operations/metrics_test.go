package operations

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/mirror"
	"vaglio/internal/testkit/pgtest"
	"vaglio/test/harness"
)

const anyPort = "127.0.0.1:0"

func metricsAddress(t *testing.T, process *harness.Process) string {
	return await(t, process, `serving metrics.* url=(\S+)/metrics`)
}

func execute(t *testing.T, url, statements string) {
	t.Helper()
	conn := must(pgx.Connect(t.Context(), url))
	defer conn.Close(t.Context())
	_, err := conn.Exec(t.Context(), statements)
	check(t, err)
}

func TestMetricsOfRolesOnSeveralHosts(t *testing.T) {
	t.Parallel()
	database, key, m := pgtest.URL(t), filepath.Join(t.TempDir(), "key"), mirror.Start(t)
	store := func(words ...string) []string { return append(words, "--database-url", database, "--key-file", key) }
	web := start(t, store("web", "--listen", anyPort)...)
	client := harness.Client{URL: await(t, web, `Vaglio is at (\S+)\n`), Token: must(harness.Run(store("token", "create", "--name", "a", "--role", "admin")...))}
	viewer := must(harness.Run(store("token", "create", "--name", "v", "--role", "viewer")...))
	for token, want := range map[string]int{"": 401, "wrong": 401, viewer: 403, client.Token: 200} {
		status, body := get(t, client.URL+"/metrics", token)
		equal(t, []any{status, strings.Contains(body, "vaglio_jobs")}, []any{want, want == 200})
	}
	shows := func(address string, patterns ...string) {
		t.Helper()
		for _, pattern := range patterns {
			eventually(t, "the metrics have "+pattern, func() bool {
				_, body := get(t, address+"/metrics", client.Token)
				return regexp.MustCompile(`(?m)^vaglio_` + pattern + `$`).MatchString(body)
			})
		}
	}

	check(t, client.CreateProject("confidential"))
	accepted := must(client.Submit("confidential", "", bytes.NewReader(apptest.SARIF())))
	execute(t, database, "UPDATE jobs SET available_at = available_at - interval '1000 seconds'")
	get(t, client.URL+"/made/up/confidential", "")
	shows(client.URL, `jobs{kind="scan",status="queued"} 1`, `queue_age_seconds{kind="scan"} 1\d\d\d\.\d+`, `workers 0`, `database_up 1`,
		`request_seconds_count{method="POST",route="/api/v1/projects/{name}/scans",status="202"} 1`, `request_seconds_count{method="other",route="none",status="303"} 1`)
	_, body := get(t, client.URL+"/metrics", client.Token)
	equal(t, strings.Contains(body, "confidential"), false)

	scanner := start(t, "scanner", "--listen", anyPort, "--metrics-listen", anyPort, "--scanner-token", "t", "--data-dir", t.TempDir(), "--spool-size", "1MiB")
	worker := start(t, store("worker", "--metrics-listen", anyPort, "--data-dir", t.TempDir(), "--advisory-base", m.URL,
		"--scanner-url", await(t, scanner, `msg=listening .*url=(\S+)\n`), "--scanner-token", "t")...)
	must(client.Wait(accepted.ID))
	await(t, worker, `level=INFO msg="job ended" job=1 kind=scan status=completed attempt=1 by=.* waited=\S+ took=\S+ scan=1\n`)
	shows(metricsAddress(t, scanner), `spool_bytes 0`, `spool_capacity_bytes 1.048576e\+06`)
	shows(metricsAddress(t, worker), `publication_seconds_count 1`, `jobs_ended_total{kind="scan",status="completed"} 1`, `lease_losses_total 0`,
		`jobs{kind="scan",status="queued"} 0`, `spool_capacity_bytes{worker=".+"} 1.048576e\+06`)

	halfWay, release := m.Hold(mirror.Django)
	check(t, client.Call(http.MethodPost, "/advisories/update", nil, nil))
	<-halfWay
	execute(t, database, "UPDATE jobs SET lease_expires_at = now() WHERE finished_at IS NULL")
	shows(metricsAddress(t, worker), `lease_losses_total 1`)
	release()
	shows(client.URL, `advisory_age_seconds{ecosystem="PyPI"} \S+`)

	for _, probe := range []string{metricsAddress(t, scanner) + "/readyz", metricsAddress(t, worker) + "/readyz", metricsAddress(t, worker) + "/healthz"} {
		equal(t, fmt.Sprint(get(t, probe, "")), "200ok\n")
	}
	name := must(pgx.ParseConfig(database)).Database
	execute(t, pgtest.URL(t), fmt.Sprintf("ALTER DATABASE %s ALLOW_CONNECTIONS false", name))
	execute(t, pgtest.URL(t), fmt.Sprintf("SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE datname = '%s'", name))
	shows(metricsAddress(t, worker), `database_up 0`)
	for probe, want := range map[string]int{metricsAddress(t, worker) + "/readyz": 503, client.URL + "/readyz": 503, metricsAddress(t, worker) + "/healthz": 200} {
		status, _ := get(t, probe, "")
		equal(t, status, want)
	}
}

func TestAWebhookIsSentOfflineAndNeverLogged(t *testing.T) {
	t.Parallel()
	posts, failures := make(chan string, 9), make(chan int, 1)
	failures <- http.StatusBadGateway
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case status := <-failures:
			w.WriteHeader(status)
		default:
			var body bytes.Buffer
			must(body.ReadFrom(r.Body))
			posts <- body.String()
		}
	}))
	defer receiver.Close()
	server := serve(t, "--log-level", "debug")
	var hook struct{ Secret string }
	check(t, server.Call(http.MethodPut, "/projects/shop/webhook", map[string]string{"url": receiver.URL + "/unguessable"}, &hook))
	must(server.Scan("shop", "branch=main", bytes.NewReader(apptest.SARIF())))
	mentions(t, <-posts, `"outcome":"pass"`, `"url":"`+server.URL+`/scans/1"`)
	await(t, server.Process, "kind=webhook status=completed attempt=2")
	check(t, server.Call(http.MethodPost, "/projects/shop/webhook/test", nil, nil))
	mentions(t, <-posts, `"type":"test"`)

	var shown bytes.Buffer
	check(t, server.Call(http.MethodGet, "/projects/shop/webhook", nil, &shown))
	check(t, server.Call(http.MethodGet, "/jobs", nil, &shown))
	mentions(t, &shown, "verdict.reached", "status 502")
	for _, hidden := range []string{"unguessable", receiver.URL + "/", hook.Secret} {
		equal(t, strings.Contains(shown.String()+server.Output(), hidden), false)
	}
	check(t, server.Call(http.MethodDelete, "/projects/shop/webhook", nil, nil))
}

func TestRetentionIsOffUntilAskedFor(t *testing.T) {
	t.Parallel()
	database := pgtest.URL(t)
	server := serve(t, "--database-url", database)
	for range 2 {
		must(server.Scan("shop", "branch=topic", bytes.NewReader(apptest.SARIF())))
	}
	execute(t, database, "UPDATE scans SET finished_at = finished_at - interval '400 days'")
	check(t, server.Stop())
	check(t, server.Resume())
	must(server.Scan("shop", "branch=other", bytes.NewReader(apptest.SARIF())))
	check(t, server.Call(http.MethodGet, "/scans/1", nil, nil))

	start(t, "worker", "--database-url", database, "--data-dir", server.DataDir, "--retention", "2160h")
	eventually(t, "the old scan is gone", func() bool {
		return strings.HasPrefix(fmt.Sprint(server.Call(http.MethodGet, "/scans/1", nil, nil)), "404")
	})
	check(t, server.Call(http.MethodGet, "/scans/2", nil, nil))
}
