package identity

import (
	"slices"

	"vaglio/internal/model/finding"
)

// Scan is the findings of one scan, or of some of its scanners, as Match sees them.
type Scan struct {
	// Entries are sorted by key.
	Entries []Entry
	// Paths returns the files in which the scan has any finding.
	Paths func() map[string]bool
	// Load hands over the findings with these ordinals, in any order. It skips those that were deleted.
	Load func(ordinals []uint32, use func(ordinal uint32, f *finding.Finding)) error
}

// Links returns, for a whole project, the identity that each key was once matched to.
type Links func() (map[ID]ID, error)

// Match gives each of the current scan's entries its identity, and returns the links that it made from a key to another identity.
// The earlier scans are tried in order. Equal keys are matched first, and what is left goes through ever weaker passes.
// A pass pairs only findings that have no other candidate on either side, so a doubtful finding stays new.
func Match(current Scan, earlier []Scan, links Links) (map[ID]ID, error) {
	m := matcher{current: current, matched: make([]bool, len(current.Entries)), taken: map[ID]struct{}{}, links: map[ID]ID{}}
	for _, scan := range earlier {
		m.matchKeys(scan)
	}
	for _, scan := range earlier {
		if err := m.matchContent(scan); err != nil {
			return nil, err
		}
	}
	return m.links, m.identifyTheRest(links)
}

type matcher struct {
	current Scan
	// matched tells, by place in the current entries, which have their identity.
	matched []bool
	// taken holds those identities. No two findings of a scan share one.
	taken map[ID]struct{}
	// unmatched describes the current findings that keys did not match. It is loaded on first use.
	unmatched []*candidate
	// earlierTwins holds the fingerprints, without their twin number, of earlier findings that keys did not match.
	earlierTwins map[finding.Fingerprint]bool
	links        map[ID]ID
}

func (m *matcher) isTaken(id ID) bool {
	_, taken := m.taken[id]
	return taken
}

func (m *matcher) assign(index int, id ID) {
	m.current.Entries[index].Identity, m.matched[index], m.taken[id] = id, true, struct{}{}
}

// matchKeys pairs equal keys. A twin's key changes meaning when its group does, so twins must be unchanged altogether.
func (m *matcher) matchKeys(earlier Scan) {
	rest := earlier.Entries
	for i, entry := range m.current.Entries {
		for len(rest) > 0 && rest[0].Key.Compare(entry.Key) < 0 {
			rest = rest[1:]
		}
		if len(rest) == 0 {
			return
		}
		before := rest[0]
		if before.Key == entry.Key && !m.matched[i] && (before.Digest == entry.Digest || !before.Twin && !entry.Twin) && !m.isTaken(before.Identity) {
			m.assign(i, before.Identity)
		}
	}
}

func (m *matcher) matchContent(earlier Scan) error {
	if !slices.Contains(m.matched, false) {
		return nil
	}
	before, err := describe(earlier, func(i int) bool { return !m.isTaken(earlier.Entries[i].Identity) })
	if err != nil || len(before) == 0 {
		return err
	}
	if m.earlierTwins == nil {
		m.earlierTwins = map[finding.Fingerprint]bool{}
		if m.unmatched, err = describe(m.current, func(i int) bool { return !m.matched[i] }); err != nil {
			return err
		}
	}
	for _, c := range before {
		m.earlierTwins[c.fingerprint] = true
	}
	round := passes{before: before, after: m.unmatched, pathsBefore: earlier.Paths(), pathsAfter: m.current.Paths(), pair: func(before, after *candidate) {
		id, entry := earlier.Entries[before.index].Identity, m.current.Entries[after.index]
		m.assign(after.index, id)
		if id != entry.Key && !entry.Twin && !entry.Masked && after.fingerprint != before.fingerprint {
			m.links[entry.Key] = id
		}
	}}
	round.run()
	return nil
}

// identifyTheRest gives new findings their own key as identity, so that a finding that returns, or that
// another branch had first, is recognised without that scan at hand.
func (m *matcher) identifyTheRest(links Links) error {
	// A twin that joins a known group must not pass for the member that had its number before.
	for _, c := range m.unmatched {
		if !m.matched[c.index] && c.kind != withoutCode && m.earlierTwins[c.fingerprint] {
			m.assign(c.index, m.unused(derive(ID(c.fingerprint), "added twin", c.line, c.column)))
		}
	}
	if !slices.Contains(m.matched, false) {
		return nil
	}
	linked, err := links()
	if err != nil {
		return err
	}
	for i, entry := range m.current.Entries {
		id, isLinked := linked[entry.Key]
		if !isLinked || m.matched[i] || m.isTaken(id) {
			continue
		}
		// If the finding is also back under its old name, that one keeps the identity.
		if _, present := Find(m.current.Entries, id); !present {
			m.assign(i, id)
		}
	}
	for i, entry := range m.current.Entries {
		if !m.matched[i] && m.isTaken(entry.Key) {
			m.assign(i, m.unused(entry.Key))
		}
	}
	return nil
}

// unused returns the identity, or a substitute for it if another finding has it.
func (m *matcher) unused(id ID) ID {
	for m.isTaken(id) {
		id = derive(id, "taken")
	}
	return id
}
