package system

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/testkit/pgtest"
	"vaglio/internal/testkit/synthetic"
	"vaglio/test/harness"
)

// memoryCap holds for the server, its scanner and each engine.
const memoryCap = 384 << 20

// serveUnderCap starts a server whose peak memory is checked when the test ends.
func serveUnderCap(t *testing.T, limits ...string) *harness.Server {
	server := serve(t, append(limits, "--database-url", pgtest.URL(t))...)
	t.Cleanup(func() {
		check(t, server.Stop())
		peak := server.PeakMemory()
		if t.Logf("peak memory: %d MiB", peak>>20); peak > memoryCap {
			t.Errorf("a process had more than the cap of %d MiB", memoryCap>>20)
		}
	})
	return server
}

func wantProblem(t *testing.T, err error, code, setting string) {
	t.Helper()
	if problem, ok := errors.AsType[*harness.Problem](err); !ok || problem.Code != code || !strings.Contains(problem.Detail, setting) {
		t.Errorf("got %v; want %s, naming %s", err, code, setting)
	}
}

// overLimit expects a refusal at the door, or a scan that fails at its first attempt and publishes nothing.
func overLimit(t *testing.T, server *harness.Server, query string, content io.Reader, code, setting string) {
	t.Helper()
	final, err := server.Scan(project, query, content)
	if err == nil && final.Error != nil && final.Attempt == 1 && final.PublishedAt == nil && final.Gate.Outcome == "incomplete" {
		err = &harness.Problem{Code: string(final.Error.Code), Detail: final.Error.Detail}
	} else if err == nil {
		err = fmt.Errorf("the scan %+v", final)
	}
	wantProblem(t, err, code, setting)
}

func withinLimit(t *testing.T, server *harness.Server, query string, content io.Reader, findings int) apitype.Scan {
	t.Helper()
	accepted, err := server.Submit(project, query, content)
	check(t, err)
	return completed(t, server.Client, accepted.ID, findings)
}

func TestLimitsAtAndJustOver(t *testing.T) {
	const upload, sbom, findingSize, payload = 2 << 20, 64 << 10, 4 << 10, 2 << 10
	server := serveUnderCap(t, "--max-upload", "2MiB", "--max-findings", "1000", "--max-files", "20", "--max-finding-size", "4KiB",
		"--max-page-size", "64KiB", "--max-sbom", "64KiB", "--max-payload", "2KiB", "--max-reason", "50", "--spool-size", "1MiB")
	file := func(content []byte) io.Reader { return bytes.NewReader(content) }
	unannounced := func(content []byte) io.Reader { return io.MultiReader(file(content)) }
	small := sarifWith("A message.")

	for _, limit := range []struct {
		name, query, code, setting string
		at, over                   io.Reader
		findings                   int
	}{
		{"upload", "", "upload_too_large", "--max-upload", file(padded(small, upload)), file(padded(small, upload+1)), 1},
		{"upload of unknown length", "", "upload_too_large", "--max-upload", unannounced(padded(small, upload)), unannounced(padded(small, upload+1)), 1},
		{"unpacked report", "", "upload_too_large", "--max-upload", file(gzipped(padded(small, upload))), file(gzipped(padded(small, upload+1))), 1},
		{"unpacked source", "format=source", "upload_too_large", "--max-upload", file(zipOf(t, 1, upload)), file(zipOf(t, 1, upload+1)), 0},
		{"findings, in several pages", "", "too_many_findings", "--max-findings", report(t, 1000), report(t, 1001), 1000},
		{"files", "format=source", "too_many_files", "--max-files", file(zipOf(t, 20, 1)), file(zipOf(t, 21, 1)), 0},
		{"SBOM", "", "sbom_too_large", "--max-sbom", file(sbomOf(sbom)), file(sbomOf(sbom + 1)), 0},
	} {
		t.Run(limit.name, func(t *testing.T) {
			overLimit(t, server, limit.query, limit.over, limit.code, limit.setting)
			withinLimit(t, server, limit.query, limit.at, limit.findings)
		})
	}

	t.Run("spool", func(t *testing.T) {
		long := func(findings int) io.Reader {
			var content bytes.Buffer
			check(t, synthetic.Write(&content, "sarif", findings, 1, synthetic.LongMessages))
			return &content
		}
		overLimit(t, server, "", long(320), "result_too_large", "--spool-size")
		withinLimit(t, server, "", long(220), 220)
	})

	t.Run("a long finding is cut, not dropped", func(t *testing.T) {
		for size, cut := range map[int]bool{findingSize - 200: false, findingSize + 2: true} {
			message := strings.Repeat("é", size/2)
			page, err := server.Findings(withinLimit(t, server, "", file(sarifWith(message)), 1).ID, "")
			check(t, err)
			kept, marked := strings.CutSuffix(page.Items[0].Message, "…")
			if marked != cut || (kept != message) != cut || len(kept) > findingSize || len(kept) < findingSize/2 || !strings.HasPrefix(message, kept) {
				t.Errorf("of a message of %d bytes, %d were kept; marked as cut: %t", size, len(kept), marked)
			}
		}
	})

	t.Run("payload", func(t *testing.T) {
		root := func(length int) string { return "root=/" + strings.Repeat("r", length) }
		_, err := server.Submit(project, root(1990), file(small))
		stated := regexp.MustCompile(`has (\d+) bytes`).FindStringSubmatch(fmt.Sprint(err))
		if stated == nil {
			t.Fatalf("got %v; want a refusal that states the payload's size", err)
		}
		size, _ := strconv.Atoi(stated[1])
		overLimit(t, server, root(1990-size+payload+1), file(small), "payload_too_large", "--max-payload")
		withinLimit(t, server, root(1990-size+payload), file(small), 1)
	})

	t.Run("reason", func(t *testing.T) {
		page, err := server.Findings(withinLimit(t, server, "", file(small), 1).ID, "")
		check(t, err)
		_, err = server.Decide(page.Items[0], "ignore", strings.Repeat("é", 51))
		wantProblem(t, err, "reason_too_long", "--max-reason")
		_, err = server.Decide(page.Items[0], "ignore", strings.Repeat("é", 50))
		check(t, err)
	})

	t.Run("an upload without end is stopped", func(t *testing.T) {
		overLimit(t, server, "", endless{}, "upload_too_large", "--max-upload")
	})
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestAPageMustHoldAFinding(t *testing.T) {
	refused(t, newSite(t).arguments("serve", "--max-page-size", "131071", "--max-finding-size", "131072"), "--max-page-size")
}

// The limit is above the cap on memory, so whatever holds a bomb's content fails the test.
func TestCompressionBombs(t *testing.T) {
	server := serveUnderCap(t, "--max-upload", "512MiB", "--max-sbom", "16MiB")
	const results = `{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "Tool"}}, "results": [`
	for _, c := range []struct {
		name, query   string
		content       []byte
		code, setting string
	}{
		{"blanks", "", bomb([]byte(results), " ", 1024), "upload_too_large", "16 MiB"},
		{"one message", "", bomb([]byte(sarifStart), "a", 1024), "upload_too_large", "16 MiB"},
		{"one finding, repeated", "", bomb([]byte(results), `{"message": {"text": "Again."}},`, 1024), "upload_too_large", "--max-upload"},
		{"SBOM", "", bomb([]byte(`{"bomFormat": "CycloneDX", "components": [`), `{"name": "one"},`, 1024), "sbom_too_large", "--max-sbom"},
		{"source", "format=source", bomb(tarHeader(t, 1<<30), "\x00", 1024), "upload_too_large", "--max-upload"},
	} {
		t.Run(c.name, func(t *testing.T) { overLimit(t, server, c.query, bytes.NewReader(c.content), c.code, c.setting) })
	}
	withinLimit(t, server, "", report(t, 10), 10)
}

func TestAnEngineOverItsLimitLeavesTheGateIncomplete(t *testing.T) {
	for setting, value := range map[string]string{"--engine-timeout": "1ms", "--engine-memory": "1MiB"} {
		final, err := serveUnderCap(t, setting, value).Scan(project, "format=source", bytes.NewReader(zipOf(t, 200, 1<<19)))
		check(t, err)
		if final.Status != "partial" || final.Gate.Outcome != "incomplete" || !strings.Contains(fmt.Sprint(final.Gate.Reasons), setting) {
			t.Errorf("with %s %s the scan is %s: %+v", setting, value, final.Status, final.Gate)
		}
	}
}
