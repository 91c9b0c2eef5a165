//go:build engines

package counterparts

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/gate"
	"vaglio/test/harness"
)

const report = `{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint"}}, "results": [{"ruleId": "run", "level": "error", "message": {"text": "Input is run."}}]}]}`

func TestBehindCaddy(t *testing.T) {
	t.Parallel()
	home, address := t.TempDir(), freeAddress(t)
	server := serve(t, "--trusted-proxy", "127.0.0.1/32")
	config := fmt.Sprintf("{\nadmin off\nauto_https off\n}\nhttp://%s {\nbind 127.0.0.1\nencode gzip\nreverse_proxy %s\n}\n", address, server.URL)
	check(t, os.WriteFile(filepath.Join(home, "Caddyfile"), []byte(config), 0o600))
	proxied := harness.Client{URL: "http://" + address, Token: server.Token}
	launch(t, command(home, "caddy", "run"), proxied.URL)

	// A wait stays open until there is something to judge, which here is a large upload.
	var judged apitype.ProjectGate
	waited := make(chan error, 1)
	go func() {
		waited <- proxied.Call(http.MethodGet, "/projects/shop/gate?commit=abc123&wait=300", nil, &judged)
	}()
	padded := strings.Repeat(" ", 1<<20)
	large := strings.Replace(report, `"results": [`, `"properties": {"padding": [`+strings.Repeat(`"`+padded+`",`, 64)+`""]}, "results": [`, 1)
	accepted, err := proxied.Submit("shop", "branch=main&commit=abc123", strings.NewReader(large), "Expect", "100-continue")
	check(t, err)
	if check(t, <-waited); judged.Outcome != gate.Fail {
		t.Fatalf("the wait ended with %+v", judged)
	}

	// Each event arrives while the stream is still open, although the proxy compresses.
	request, err := http.NewRequest(http.MethodGet, fmt.Sprintf("%s/api/v1/scans/%d/events", proxied.URL, accepted.ID), nil)
	check(t, err)
	request.Header.Set("Authorization", "Bearer "+server.Token)
	response, err := (&http.Client{Timeout: 2 * time.Minute}).Do(request)
	check(t, err)
	defer response.Body.Close()
	events := bufio.NewScanner(response.Body)
	await := func(text string) {
		for events.Scan() {
			if strings.Contains(events.Text(), text) {
				return
			}
		}
		t.Fatalf("no event had %s: %v", text, events.Err())
	}
	await(`"gate":{"outcome":"fail"`)
	page, err := proxied.Findings(accepted.ID, "")
	check(t, err)
	_, err = proxied.Decide(page.Items[0], "false_positive", "Test data.")
	check(t, err)
	await(`"gate":{"outcome":"pass"`)
}
