package finding_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"vaglio/internal/model/finding"
)

func fingerprint(key, run string, draft finding.Draft) finding.Fingerprint {
	return finding.NewFingerprinter([]byte(key), run).Of(&draft)
}

func TestFingerprintSurvivesMovedLinesAndIndentation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.StringMatching(`[a-z(){}=;"]{1,8}`), 1, 12).Draw(t, "words")
		layout := func() finding.Draft {
			gap := rapid.StringMatching(`[ \t\r\n]{1,4}`)
			var snippet strings.Builder
			for _, word := range words {
				snippet.WriteString(gap.Draw(t, "gap") + word)
			}
			return finding.Draft{Finding: finding.Finding{
				Scanner: "tool", Rule: "rule", Path: "a.go", Snippet: snippet.String(), Message: rapid.String().Draw(t, "message"),
				Line: rapid.Int32().Draw(t, "line"), Column: rapid.Int32().Draw(t, "column"),
			}}
		}
		if fingerprint("key", "one run", layout()) != fingerprint("key", "another", layout()) {
			t.Fatal("the same code has two fingerprints")
		}
	})
}

func TestFingerprintTellsApartWhatDiffers(t *testing.T) {
	base := finding.Draft{Finding: finding.Finding{Scanner: "ab", Rule: "c", Path: "a.go", Snippet: "token = …"}, Content: "first"}
	seen := map[finding.Fingerprint]string{fingerprint("key", "run", base): "the original", fingerprint("other key", "run", base): "another project"}
	for name, change := range map[string]func(*finding.Draft){
		"scanner": func(d *finding.Draft) { d.Scanner = "x" }, "rule": func(d *finding.Draft) { d.Rule = "x" },
		"path": func(d *finding.Draft) { d.Path = "b.go" }, "secret": func(d *finding.Draft) { d.Content = "second" },
		"where the names meet": func(d *finding.Draft) { d.Scanner, d.Rule = "a", "bc" },
		"snippet":              func(d *finding.Draft) { d.Content = "" },
		"message":              func(d *finding.Draft) { d.Content, d.Snippet, d.Message = "", " \n", "one" },
		"another message":      func(d *finding.Draft) { d.Content, d.Snippet, d.Message = "", " \n", "two" },
	} {
		draft := base
		change(&draft)
		got := fingerprint("key", "run", draft)
		if other, taken := seen[got]; taken {
			t.Errorf("changing the %s gives the fingerprint of %s", name, other)
		}
		seen[got] = name
	}
	if len(seen) != 10 {
		t.Errorf("%d fingerprints; the key must count too", len(seen))
	}
}

func TestAMaskedSecretIsNeverRecognised(t *testing.T) {
	masked := finding.Draft{Content: "REDACTED", Unrecognisable: true}
	if fingerprint("key", "one run", masked) == fingerprint("key", "another", masked) {
		t.Error("two runs agree")
	}
}

func TestTwinsShareTheirFirstFingerprint(t *testing.T) {
	first := fingerprint("key", "run", finding.Draft{Content: "x"})
	for _, n := range []int{0, 1, 300, finding.MaxPerScan - 1} {
		if twin := first.Twin(n); twin.TwinNumber() != n || twin.Twin(0) != first {
			t.Errorf("twin %d is %s", n, twin)
		}
	}
}

// Stored scans are compared with later ones, so no release may change this value.
func TestFingerprintIsTheSameInEveryRelease(t *testing.T) {
	draft := finding.Draft{Finding: finding.Finding{Scanner: "tool", Rule: "rule", Path: "a.go", Snippet: "\r\n\tif  x {\v\f é\u00a0\x00 } \n"}}
	mac := hmac.New(sha256.New, []byte("key"))
	mac.Write([]byte("\x04tool\x04rule\x04a.go\x00if x { é\u00a0\x00 }"))
	if got, want := fingerprint("key", "run", draft).String(), hex.EncodeToString(mac.Sum(nil)[:13])+"000000"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
