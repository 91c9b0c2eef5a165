package api_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/service/auth"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/synthetic"
)

// until reads events up to the one that fits, and reports whether the stream got that far.
func until(t *testing.T, events *bufio.Scanner, fits func(apitype.Scan) bool) bool {
	t.Helper()
	for events.Scan() {
		if data, ok := strings.CutPrefix(events.Text(), "data: "); ok {
			var current apitype.Scan
			if apptest.Check(t, json.Unmarshal([]byte(data), &current)); fits(current) {
				return true
			}
		}
	}
	apptest.Check(t, events.Err())
	return false
}

func never(apitype.Scan) bool { return false }

func TestEventsFollowAScanUntilTheTokenEnds(t *testing.T) {
	s := start(t, apptest.Options{NoWorker: true})
	s.world.Submit("shop", apitype.Submission{}, threeFindings())
	s.refused(404, "not_found", "GET /scans/2/events", nil)
	viewer := get[auth.IssuedToken](s, "POST /tokens", object{"name": "screen", "role": "viewer"})
	events := bufio.NewScanner(s.open("GET /scans/1/events", nil, "Authorization", "Bearer "+viewer.Secret).Body)
	reaches := func(outcome string) {
		t.Helper()
		if !until(t, events, func(current apitype.Scan) bool { return string(current.Gate.Outcome) == outcome }) {
			t.Fatalf("the stream ended before %s", outcome)
		}
	}
	reaches("pending")
	s.world.StartWorker(nil)
	reaches("fail")
	_, err := s.Decide(s.page(1, "").Items[0], "ignore", "Noise.")
	apptest.Check(t, err)
	reaches("pass")
	apptest.Check(t, s.world.Auth.RevokeToken(t.Context(), auth.Operator(), viewer.ID))
	until(t, events, never)
}

func TestWaitsAndStreamsEndAtShutdown(t *testing.T) {
	s := start(t, apptest.Options{NoWorker: true})
	s.world.Submit("shop", apitype.Submission{}, threeFindings())
	if waited := get[apitype.Scan](s, "GET /scans/1?wait=0.01", nil); waited.Status != "pending" {
		t.Errorf("got %s", waited.Status)
	}
	var waited apitype.Scan
	answered := make(chan error)
	go func() { answered <- s.Call(http.MethodGet, "/scans/1?wait=3600", nil, &waited) }()
	events := bufio.NewScanner(s.open("GET /scans/1/events", nil).Body)
	close(s.stopping)
	until(t, events, never)
	if err := <-answered; err != nil || waited.Status != "pending" {
		t.Errorf("the wait gave %q, %v", waited.Status, err)
	}
}

func TestCancelling(t *testing.T) {
	s := start(t, apptest.Options{NoWorker: true})
	s.world.Submit("shop", apitype.Submission{}, threeFindings())
	s.refused(409, "not_published", "GET /scans/1/export?format=jsonl", nil)
	s.do("POST /jobs/1/cancel", nil)
	s.world.StartWorker(nil)
	if ended := get[apitype.Scan](s, "GET /scans/1?wait=60", nil); ended.Status != "cancelled" || get[apitype.Job](s, "GET /jobs/1", nil).Status != "cancelled" {
		t.Errorf("got %+v", ended)
	}
	s.scanOf("", threeFindings())
	s.refused(409, "cancel_refused", "POST /jobs/2/cancel", nil)
}

func TestAnExportThatFailsMidwayIsNotDeliveredWhole(t *testing.T) {
	s := start(t, apptest.Options{})
	var report bytes.Buffer
	apptest.Check(t, synthetic.Write(&report, "sarif", 3500, 1, ""))
	s.scanOf("", report.Bytes())
	s.world.Exec("DELETE FROM findings WHERE id = (SELECT max(id) FROM findings)")
	for _, format := range []string{"jsonl", "csv", "sarif"} {
		if size, err := io.Copy(io.Discard, s.open("GET /scans/1/export?format="+format, nil).Body); size == 0 || !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%s ended after %d bytes with %v", format, size, err)
		}
	}
}
