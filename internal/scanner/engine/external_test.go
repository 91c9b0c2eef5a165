package engine_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine"
)

var twoLines = files{"a.txt": "one\r\ntwo # hush:ignore\r\n", ".hushignore": "a.txt"}

func TestAnOperatorsRowGivesFindingsUnderItsOwnName(t *testing.T) {
	r := scan(t, pretender("finds", `category = "licence"`), engine.Request{Snapshot: snapshotOf(t, twoLines), Engines: []string{"finds"}})
	equal(t, r.places(), []string{"r1 a.txt:2"})
	d := r.Drafts[0]
	equal(t, []any{d.Scanner, d.Category, d.Message, d.Snippet, d.SnippetLine}, []any{"finds", "licence", "in a.txt", "two # hush:ignore", 2})
	equal(t, r.Rules[0].Scanner, "finds")
	c := r.Coverage[0]
	equal(t, []any{c.Scanner, c.Outcome, c.Findings, c.Files}, []any{"finds", finding.Covered, 1, 2})
}

func TestCoverageNamesTheLanguagesOfTheTreeAndOfTheEngine(t *testing.T) {
	snapshot := snapshotOf(t, files{"a.txt": "one\ntwo\n", "a.go": "", "web/b.ts": ""})
	c := scan(t, pretender("finds", `languages = ["Go"]`), engine.Request{Snapshot: snapshot, Engines: []string{"finds"}}).Coverage[0]
	equal(t, []any{c.Languages, c.TreeLanguages}, []any{[]string{"Go"}, []string{"Go", "TypeScript"}})
}

func TestAnEngineThatExaminedNoFileNeverCountsAsCovered(t *testing.T) {
	for keys, want := range map[string]finding.Outcome{"": finding.NotApplicable, `files = ["*.txt"]`: finding.Partial} {
		row := strings.Replace(pretender("skips", keys), `"sarif"`, `"semgrep"`, 1)
		r := scan(t, row, engine.Request{Snapshot: snapshotOf(t, twoLines), Engines: []string{"skips"}})
		equal(t, r.Coverage[0].Outcome, want)
	}
}

func TestDisarmingChangesOnlyThatEnginesView(t *testing.T) {
	snapshot := snapshotOf(t, twoLines)
	row := pretender("reads", "hide = ['.hushignore']\nmarkers = ['hush:ignore']")
	other := strings.Replace(pretender("reads", ""), `name = "reads"`, `name = "other"`, 1)
	seen := map[string]string{}
	for _, d := range scan(t, row+other, engine.Request{Snapshot: snapshot, Engines: []string{"reads", "other"}}).Drafts {
		seen[d.Scanner] = d.Message
		equal(t, d.Snippet, "two # hush:ignore")
	}
	mentions(t, seen["reads"], "[- a.txt]", "two # hush:ignorx")
	mentions(t, seen["other"], ".hushignore", "two # hush:ignore")
	equal(t, string(must(os.ReadFile(filepath.Join(snapshot.Dir, "a.txt")))), twoLines["a.txt"])
}

func TestAnEngineThatGoesWrongIsNamedAndTheOthersStillReport(t *testing.T) {
	for _, c := range []struct {
		name, row       string
		timeout         time.Duration
		outcome         finding.Outcome
		problem, remedy string
	}{
		{"crashes", pretender("crashes", ""), 0, finding.Failed, "exit status 3. Its last line was:  cannot open a.txt from …/x.so", "by hand"},
		{"silent", pretender("silent", ""), 0, finding.Failed, "empty", "by hand"},
		{"babbles", pretender("babbles", ""), 0, finding.Failed, "report could not be read", "by hand"},
		{"complains", pretender("complains", "unreadable = ['skipped (.+)']"), 0, finding.Partial, "could not read: a.txt", "exclude"},
		{"hangs", pretender("hangs", ""), 500 * time.Millisecond, finding.TimedOut, "time limit of 500ms", "--engine-timeout"},
		{"floods", pretender("floods", ""), 0, finding.Failed, "output limit of 400 MiB", "--engine-memory"},
		{"shouts", pretender("shouts", ""), 0, finding.Failed, "output limit", "--engine-memory"},
		{"spawns", pretender("spawns", "", "grows"), 0, finding.Failed, "memory limit of 400 MiB", "--engine-memory"},
		{"absent", "[[engine]]\nname='absent'\ncommand=['/no/such/tool','{source}']\ninstall='ask for it'", 0, finding.Missing, "tool was not found", "ask for it"},
		{"unknown", "", 0, finding.Missing, "no engine of that name", "--engines"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := scan(t, c.row+"\n"+pretender("finds", ""), engine.Request{
				Snapshot: snapshotOf(t, twoLines), Engines: []string{c.name, "finds"}, Timeout: c.timeout, MemoryBytes: 400 << 20,
			})
			equal(t, []any{r.Coverage[0].Scanner, r.Coverage[0].Outcome}, []any{c.name, c.outcome})
			mentions(t, r.Coverage[0].Problems, c.problem)
			mentions(t, r.Coverage[0].Remedy, c.remedy)
			if strings.Contains(r.Coverage[0].Problems[0], "first line") {
				t.Errorf("standard error was published: %v", r.Coverage[0].Problems)
			}
			// The short time limit holds for both engines, and a busy machine could miss it.
			if c.timeout == 0 {
				equal(t, []any{r.Coverage[1].Outcome, r.Coverage[1].Findings}, []any{finding.Covered, 1})
			}
		})
	}
}

func TestAnEngineWithoutItsFilesDoesNotApply(t *testing.T) {
	r := scan(t, pretender("crashes", "files = ['*.py']"), engine.Request{Snapshot: snapshotOf(t, twoLines), Engines: []string{"crashes"}})
	equal(t, r.Coverage[0].Outcome, finding.NotApplicable)
}

func TestWhatTheSnapshotLacksShowsInCoverage(t *testing.T) {
	snapshot := snapshotOf(t, twoLines)
	snapshot.Unreadable.Add("locked.env")
	snapshot.Links.Add("shortcut")
	c := scan(t, pretender("finds", ""), engine.Request{Snapshot: snapshot, Engines: []string{"finds"}}).Coverage[0]
	equal(t, c.Outcome, finding.Partial)
	mentions(t, c.Problems, "locked.env")
	mentions(t, c.Unchecked, "shortcut")
}

func TestASparseCheckoutIsPartial(t *testing.T) {
	snapshot := snapshotOf(t, twoLines)
	snapshot.Absent.Add("libs/a.py")
	// The second engine has no files here, but the absent one could be its own.
	rows := pretender("finds", "") + pretender("crashes", "files = ['*.py']")
	coverage := scan(t, rows, engine.Request{Snapshot: snapshot, Engines: []string{"finds", "crashes"}}).Coverage
	for _, c := range []finding.Coverage{coverage[0], coverage[1]} {
		equal(t, c.Outcome, finding.Partial)
		mentions(t, c.Problems, "sparse checkout: libs/a.py")
		mentions(t, c.Remedy, "git sparse-checkout disable", "exclude")
	}
}

func TestProgressFollowsEachEngine(t *testing.T) {
	var seen []finding.Outcome
	scan(t, pretender("finds", ""), engine.Request{
		Snapshot: snapshotOf(t, twoLines), Engines: []string{"finds"},
		Progress: func(rows []finding.Coverage) { seen = append(seen, rows[0].Outcome) },
	})
	equal(t, slices.Compact(seen), []finding.Outcome{finding.Waiting, finding.Running, finding.Covered})
}

type fullSink struct{ finding.List }

var errFull = errors.New("full")

func (*fullSink) Finding(*finding.Draft) error { return errFull }

func TestTheSinksErrorEndsEveryEngine(t *testing.T) {
	table := must(engine.LoadTable(settingsFile(t, pretender("finds", "")+pretender("hangs", ""))))
	request := engine.Request{Snapshot: snapshotOf(t, twoLines), Scratch: t.TempDir(), Engines: []string{"sbom", "finds", "hangs"}, Timeout: time.Hour}
	if _, err := table.Scan(t.Context(), request, &fullSink{}); !errors.Is(err, errFull) {
		t.Errorf("got %v", err)
	}
	equal(t, len(must(os.ReadDir(request.Scratch))), 0)
}
