package syft

import (
	"strings"

	"vaglio/internal/scanner/engine/task"
)

// Mix and rebar key an entry by its application, which Syft takes for the package. Advisories
// use the name on Hex, and that can differ: the application chatterbox comes in ts_chatterbox.
var (
	mixEntry      = task.LazyPattern(`^"[^"]+"(: \{:hex, :"?(\w+)"?,)`)
	mixDependency = task.LazyPattern(`\{:\w+(, [^\[\]{}]*\[hex: :(\w+))`)
	rebarEntry    = task.LazyPattern(`<<"[^"]+">>(\s*,\s*\{\s*pkg\s*,\s*(<<"[^"]+">>))`)
	rebarBareList = task.LazyPattern(`^(?:\s|%.*\n)*(\[(?s:.*)\])\.\s*$`)
)

func adaptMix(content string) string {
	// Syft takes the map's own braces for entries that it cannot read, and drops a last line with no end.
	entries, opens := strings.CutPrefix(strings.TrimSpace(content), "%{")
	entries, closes := strings.CutSuffix(entries, "}")
	if !opens || !closes {
		return content
	}
	var kept strings.Builder
	for line := range strings.Lines(entries) {
		if line = strings.TrimSpace(line); line != "" {
			line = mixEntry().ReplaceAllString(line, `"${2}"${1}`)
			kept.WriteString("  " + mixDependency().ReplaceAllString(line, `{:${2}${1}`) + "\n")
		}
	}
	return kept.String()
}

// adaptRebar also gives the first format, a bare list, the version that Syft expects before it.
func adaptRebar(content string) string {
	return rebarEntry().ReplaceAllString(rebarBareList().ReplaceAllString(content, `{"1.0.0",${1}}.`), `${2}${1}`)
}
