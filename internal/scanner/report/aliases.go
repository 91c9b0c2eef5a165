package report

import (
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"vaglio/internal/model/finding"
)

// singleFlawPrefixes begin the ids that name one vulnerability. A distribution's bulletin names several, so it is nobody's alias.
var singleFlawPrefixes = []string{"CVE", "GHSA", "GO", "PYSEC", "RUSTSEC", "MAL"}

// aliasesSeen folds a vulnerability that a tool reports once for each database that knows it.
// It has the severity of what was reported, by a hash of the package, its place and an id.
type aliasesSeen map[uint64]aliasUse

type aliasUse struct {
	// database is the rule's place in singleFlawPrefixes.
	database, rank int8
	suppressed     bool
}

func databaseOf(id string) int8 {
	prefix, _, _ := strings.Cut(id, "-")
	return int8(slices.Index(singleFlawPrefixes, prefix))
}

// repeats reports whether another database's record of the draft's vulnerability came before, with a rating at least as bad.
func (seen aliasesSeen) repeats(draft *finding.Draft) bool {
	m, use := &draft.Metadata, aliasUse{databaseOf(draft.Rule), int8(draft.Severity.Rank()), draft.SuppressedInSource}
	if use.database < 0 {
		return false
	}
	var keys []uint64
	for _, id := range m.Advisories {
		if databaseOf(id) < 0 {
			continue
		}
		key := xxhash.Sum64String(strings.Join([]string{draft.Path, draft.Content, m.Version, m.PURL, id}, "\x00"))
		if earlier, found := seen[key]; found && earlier.database != use.database && earlier.rank <= use.rank && earlier.suppressed == use.suppressed {
			return true
		}
		keys = append(keys, key)
	}
	for _, key := range keys {
		seen[key] = use
	}
	return false
}
