package finding_test

import (
	"flag"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/safetext"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // A seed on the command line is parsed later and wins.
	os.Exit(m.Run())
}

var text = rapid.OneOf(rapid.SampledFrom([]string{"", "a", "b", "a\x00b", "\xff\xfe", strings.Repeat("é", 9000)}), rapid.String())

var anyFinding = rapid.Custom(func(t *rapid.T) finding.Finding {
	number := rapid.Int32Range(0, 1<<20)
	steps := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) finding.Step {
		return finding.Step{Path: text.Draw(t, "path"), Line: number.Draw(t, "line"), Message: text.Draw(t, "message")}
	}), 1, 20)
	return finding.Finding{
		Scanner: text.Draw(t, "scanner"), Rule: text.Draw(t, "rule"), Path: text.Draw(t, "path"),
		Category: rapid.SampledFrom(finding.Categories).Draw(t, "category"), Severity: rapid.SampledFrom(finding.Severities).Draw(t, "severity"),
		Line: number.Draw(t, "line"), Column: number.Draw(t, "column"), EndLine: number.Draw(t, "end"), SnippetLine: number.Draw(t, "first"),
		Message: text.Draw(t, "message"), Snippet: text.Draw(t, "snippet"), Twins: number.Draw(t, "twins"),
		Fingerprint:        finding.Fingerprint(rapid.SliceOfN(rapid.Byte(), 16, 16).Draw(t, "fingerprint")),
		SuppressedInSource: rapid.Bool().Draw(t, "suppressed"),
		Metadata: finding.Metadata{
			CWE: rapid.SliceOfN(rapid.IntRange(1, 2000), 1, 5).Draw(t, "cwe"), Advisories: rapid.SliceOfN(text, 1, 5).Draw(t, "advisories"),
			Ecosystem: text.Draw(t, "ecosystem"), Package: text.Draw(t, "package"), Version: text.Draw(t, "version"), PURL: text.Draw(t, "purl"),
			FixedVersion: text.Draw(t, "fixed"), Match: text.Draw(t, "match"), HelpURL: text.Draw(t, "help"), Commit: text.Draw(t, "commit"),
			Score: float64(rapid.IntRange(0, 100).Draw(t, "score")) / 10, Unrated: rapid.Bool().Draw(t, "unrated"),
			Flow: steps.Draw(t, "flow"), Related: steps.Draw(t, "related"),
		},
	}
})

func TestEncodingKeepsEveryField(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		original := anyFinding.Draw(t, "finding")
		encoded := string(original.Append(nil))
		var decoded finding.Finding
		decoder := finding.NewDecoder(encoded + "next")
		if err := decoder.Finding(&decoded); err != nil || !reflect.DeepEqual(decoded, original) || decoder.Rest() != "next" {
			t.Fatalf("got %+v, %v", decoded, err)
		}
		decoder = finding.NewDecoder(encoded[:rapid.IntRange(0, len(encoded)-1).Draw(t, "cut")])
		if decoder.Finding(&decoded) == nil {
			t.Fatal("a cut-off record was read")
		}
	})
}

func TestFittedFindingsAreBoundedCleanAndStable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f, size := anyFinding.Draw(t, "finding"), rapid.SampledFrom([]int{finding.MinSize, 32 << 10}).Draw(t, "size")
		encoded := f.AppendFitted(nil, size)
		if len(encoded) > size {
			t.Fatalf("%d bytes", len(encoded))
		}
		f.EachText(func(text string) string {
			if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
				t.Fatalf("PostgreSQL cannot store %q", text)
			}
			return text
		})
		if again := f.AppendFitted(nil, size); !slices.Equal(again, encoded) {
			t.Fatal("fitting twice differs from fitting once, so the worker would refuse it")
		}
	})
}

func TestTextIsCutAtACharacterAndKeptOtherwise(t *testing.T) {
	for given, want := range map[string]string{"short": "short", "a\x00b\xff": "a\uFFFDb\uFFFD", "éééééé": "ééé…"} {
		if got := safetext.Fit(given, 10); got != want {
			t.Errorf("safetext.Fit(%q) = %q, want %q", given, got, want)
		}
	}
	long := strings.Repeat("x", 600)
	if a, b := safetext.FitName(long+"a", finding.MaxName), safetext.FitName(long+"b", finding.MaxName); a == b || len(a) > finding.MaxName {
		t.Errorf("two long names became %q and %q", a, b)
	}
}

func TestOrderGoesByEachKeyInTurn(t *testing.T) {
	ordered := []finding.Finding{
		{Severity: finding.Critical, Path: "z"},
		{Severity: finding.High, Path: "a", Line: 9},
		{Severity: finding.High, Path: "b", Line: 2, Column: 9},
		{Severity: finding.High, Path: "b", Line: 10, Column: 1, Scanner: "z"},
		{Severity: finding.High, Path: "b", Line: 10, Column: 2, Scanner: "a", Rule: "z"},
		{Severity: finding.High, Path: "b", Line: 10, Column: 2, Scanner: "b", Rule: "a", Fingerprint: finding.Fingerprint{9}},
		{Severity: finding.High, Path: "b", Line: 10, Column: 2, Scanner: "b", Rule: "b", Fingerprint: finding.Fingerprint{1}},
		{Severity: finding.High, Path: "b", Line: 10, Column: 2, Scanner: "b", Rule: "b", Fingerprint: finding.Fingerprint{2}},
		{Severity: finding.Medium}, {Severity: finding.Low}, {Severity: finding.Info},
	}
	rapid.Check(t, func(t *rapid.T) {
		shuffled := rapid.Permutation(ordered).Draw(t, "shuffled")
		slices.SortFunc(shuffled, func(a, b finding.Finding) int { return finding.Compare(&a, &b) })
		if !reflect.DeepEqual(shuffled, ordered) {
			t.Fatalf("got %+v", shuffled)
		}
	})
}

func TestScoresGiveSeverities(t *testing.T) {
	for score, want := range map[float64]finding.Severity{
		10: finding.Critical, 9: finding.Critical, 8.9: finding.High, 7: finding.High, 6.9: finding.Medium, 4: finding.Medium,
		3.9: finding.Low, 0.1: finding.Low, 0: finding.Info,
	} {
		if got := finding.SeverityOfScore(score); got != want {
			t.Errorf("%v is %s, want %s", score, got, want)
		}
	}
}
