package client

import (
	"encoding/json"
	"flag"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"vaglio/internal/model/gate"
)

func init() { _ = flag.Set("rapid.seed", "1") } // A seed on the command line is parsed later and wins.

func TestTextStaysText(t *testing.T) {
	obeyed := regexp.MustCompile(`[\x00-\x1f\x7f-\x9f\x{202e}\x{2028}]|^\s*::|##[a-z]*\[`)
	pieces := rapid.SampledFrom([]string{":", "#", "[", "vso", " ", "\u00a0", "\n", "\r", "\x1b", "\u009b", "\u202e", "\u2028", "`", `\`, "é"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		if obeyed.MatchString(Line(text)) || strings.Count(codeSpan(text), "`") != 2 {
			t.Fatalf("it became %q and %q", Line(text), codeSpan(text))
		}
		var written strings.Builder
		var read string
		if WriteJSON(&written, text) != nil || json.Unmarshal([]byte(written.String()), &read) != nil || read != text ||
			obeyed.MatchString(strings.TrimSuffix(written.String(), "\n")) {
			t.Fatalf("its JSON is %q", written.String())
		}
	})
	if ordinary := "std::vector<é> ## Heading [x]"; Line(ordinary) != ordinary {
		t.Errorf("got %q", Line(ordinary))
	}
}

func TestAnUnknownVerdictIsAnError(t *testing.T) {
	for _, outcome := range []gate.Outcome{"", gate.Pending, "passed"} {
		if status := ExitFor(outcome); status != ExitError {
			t.Errorf("%q exits %d", outcome, status)
		}
	}
}
