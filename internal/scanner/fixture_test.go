package scanner_test

import (
	"bytes"
	"os"
	"testing"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/scanner"
	"vaglio/internal/scanner/engine/child"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/synthetic"
)

// TestMain lets the test binary stand in for vaglio as an engine.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "engine" {
		os.Exit(child.Main(os.Args[2:]))
	}
	apptest.MainWithoutLeaks(m)
}

var check = apptest.Check

// worker speaks the protocol to a real scanner.
type worker struct {
	*apptest.Scanner
	t       *testing.T
	request protocol.Request
}

func newWorker(t *testing.T, change func(*scanner.Options)) *worker {
	return &worker{apptest.StartScanner(t, change, nil), t, protocol.Request{FingerprintKey: []byte("key"), Limits: protocol.DefaultLimits()}}
}

func report(t *testing.T, format string, count int) []byte {
	var written bytes.Buffer
	check(t, synthetic.Write(&written, format, count, 1, ""))
	return written.Bytes()
}

func input(t *testing.T, files ...[]byte) *bytes.Buffer {
	var packed bytes.Buffer
	w := protocol.NewInputWriter(&packed)
	for _, content := range files {
		file, err := w.File("")
		check(t, err)
		_, err = file.Write(content)
		check(t, err)
	}
	check(t, w.Close())
	return &packed
}

func (w *worker) start(run string) protocol.Identity {
	w.t.Helper()
	status, err := w.Client.Start(w.t.Context(), run, w.request)
	check(w.t, err)
	return status.Identity
}

// await returns the run's status once it is sealed, has failed or wants advisories.
func (w *worker) await(run string) (status protocol.Status) {
	w.t.Helper()
	for status.State != protocol.Sealed && status.State != protocol.Failed && status.State != protocol.AwaitingAdvisories {
		var err error
		status, err = w.Client.Status(w.t.Context(), run, status.Version)
		check(w.t, err)
	}
	return status
}

// run sees a run to its end, without advisory data.
func (w *worker) run(run string, files ...[]byte) protocol.Status {
	w.t.Helper()
	id := w.start(run)
	_ = w.Client.SendInput(w.t.Context(), id, input(w.t, files...)) // A refused input's cause is in the status.
	if w.await(run).State == protocol.AwaitingAdvisories {
		_, err := w.Client.NameAdvisories(w.t.Context(), id, protocol.Generation{})
		check(w.t, err)
	}
	return w.await(run)
}

func (w *worker) seal(run string, files ...[]byte) protocol.Identity {
	w.t.Helper()
	status := w.run(run, files...)
	if status.State != protocol.Sealed {
		w.t.Fatalf("the run failed: %v", status.Error)
	}
	return status.Identity
}

// result is all that a scanner serves of a run.
type result struct {
	protocol.Offer
	pages    []protocol.Page
	rules    []finding.Rule
	findings []finding.Finding
}

func (w *worker) read(id protocol.Identity) (r result) {
	w.t.Helper()
	var err error
	r.Offer, err = w.Client.Manifest(w.t.Context(), id)
	check(w.t, err)
	for cursor := r.Cursor; cursor != ""; {
		page, content, err := w.Client.Page(w.t.Context(), id, cursor, 1<<30)
		check(w.t, err)
		r.pages, cursor = append(r.pages, page), page.Next
		for decoder := finding.NewDecoder(string(content)); decoder.Rest() != ""; {
			if page.First < r.Manifest.Rules {
				r.rules = append(r.rules, finding.Rule{})
				check(w.t, decoder.Rule(&r.rules[len(r.rules)-1]))
			} else {
				r.findings = append(r.findings, finding.Finding{})
				check(w.t, decoder.Finding(&r.findings[len(r.findings)-1]))
			}
		}
	}
	return r
}

func (w *worker) spoolBytes() int64 {
	health, err := w.Client.Health(w.t.Context())
	check(w.t, err)
	return health.SpoolBytes
}

func (w *worker) expectEmptySpool() {
	w.t.Helper()
	if files := w.Spooled(); len(files) > 0 || w.spoolBytes() != 0 {
		w.t.Errorf("the spool has %v and counts %d bytes", files, w.spoolBytes())
	}
}

func expectCode(t *testing.T, what string, err error, code fault.Code) {
	t.Helper()
	if !fault.Is(err, code) {
		t.Errorf("%s gave %v, not %s", what, err, code)
	}
}

func expectFailure(t *testing.T, status protocol.Status, code fault.Code) {
	t.Helper()
	if status.State != protocol.Failed || status.Error.Code != code {
		t.Errorf("the run is %s with %+v, not failed with %s", status.State, status.Error, code)
	}
}

func second[T any](_ T, err error) error { return err }
