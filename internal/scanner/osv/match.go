package osv

import (
	"context"
	"maps"
	"slices"
	"time"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/sbom"
)

// Source is one ecosystem's pack file.
type Source struct {
	Ecosystem, Path string
	FetchedAt       time.Time
}

// Data is the generation of advisories that a run uses.
type Data struct {
	Generation int64
	Sources    []Source
	// Now is the time by which the data's age is judged; the zero value is the present.
	Now time.Time
	// SourceScan says that Vaglio listed the components itself, from a tree that other engines
	// examine too. Without it, an SBOM of which nothing could be checked is Partial.
	SourceScan bool
	// Matches, unless nil, is told what was found.
	Matches Matches
}

// Match emits a draft for each advisory, component and declaring path, with their rules, and
// returns the coverage row. It reads only the records of the packages at hand. Missing, old or
// damaged data makes the row Partial; an error is the context's or the sink's.
func Match(ctx context.Context, components []sbom.Component, data Data, sink finding.Sink) (finding.Coverage, error) {
	row := finding.Coverage{Scanner: Scanner, Outcome: finding.NotApplicable}
	if data.Now.IsZero() {
		data.Now = time.Now()
	}
	m := &matching{sink: sink, omissions: newOmissions(data.SourceScan), ruled: map[string]bool{}, files: map[string]bool{}, matches: data.Matches}
	inventory := takeInventory(components, m.omissions)
	hasParts := slices.ContainsFunc(components, func(c sbom.Component) bool { return !c.Subject })
	if !hasParts && len(inventory) == 0 {
		return row, nil
	}
	for i := range registries {
		if e := &registries[i]; inventory[e] != nil {
			if err := m.matchEcosystem(ctx, e, inventory[e], data); err != nil {
				row.Outcome = finding.Failed
				return row, err
			}
		}
	}
	// A subject that was checked says nothing of its parts.
	if (m.checked == 0 || hasParts && !m.checkedPart) && !data.SourceScan && len(m.omissions.problems) == 0 {
		m.omissions.nothingChecked()
	}
	row.Generation, row.Packages, row.Files, row.Findings = data.Generation, m.checked, len(m.files), m.findings
	m.omissions.report(&row)
	return row, nil
}

// matching is the state of one call of Match.
type matching struct {
	sink              finding.Sink
	omissions         *omissions
	ruled, files      map[string]bool
	checked, findings int
	checkedPart       bool
	matches           Matches
	// current says that the data of the ecosystem at hand is not too old.
	current bool
}

func (m *matching) matchEcosystem(ctx context.Context, e *registry, installed packages, data Data) error {
	at := slices.IndexFunc(data.Sources, func(s Source) bool { return s.Ecosystem == e.name })
	if at < 0 && e.isActions() {
		// Nearly every repository has a workflow, and an offline server that never imported these must not fail them all.
		for _, name := range slices.Sorted(maps.Keys(installed)) {
			m.omissions.note(noActions, name)
		}
		return nil
	} else if at < 0 {
		m.omissions.noData(e.name, installed.count())
		return nil
	}
	m.current = m.omissions.checkAge(data.Sources[at], data.Now)
	pack, err := openPack(data.Sources[at].Path, e.name)
	if err != nil {
		m.omissions.unreadableData(e.name, err)
		return nil
	}
	defer pack.close()
	releases := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(installed)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		advisories, err := pack.find(packageKey(name))
		if err != nil {
			m.omissions.unreadableData(e.name, err)
			return nil
		}
		order := newOrder(e)
		for _, version := range slices.Sorted(maps.Keys(installed[name])) {
			in := installed[name][version]
			if !m.coversRelease(pack, in, releases) {
				continue
			}
			found, err := assess(pack, name, in.advisedVersion, advisories, order)
			if err != nil {
				m.omissions.unreadableData(e.name, err)
			}
			m.note(in, found)
			for _, v := range found.vulnerabilities {
				if err := m.emit(in, v, found.upgrade); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// coversRelease makes sure that finding no advisory for a system package means something. It asks the pack once for each release.
func (m *matching) coversRelease(pack *packReader, in *installed, covered map[string]bool) bool {
	if _, asked := covered[in.release]; !asked && in.release != "" {
		found, err := pack.has(releaseKey(in.release))
		if covered[in.release] = found; err != nil {
			m.omissions.unreadableData(in.registry.name, err)
		} else if !found {
			m.omissions.unknownRelease(in.registry.name, in.release)
		}
	}
	return in.release == "" || covered[in.release]
}

// note records whether the version could be compared with its advisories.
func (m *matching) note(in *installed, found *assessment) {
	for _, id := range found.withoutVersions {
		m.omissions.note(noRange, id+" on "+in.label)
	}
	switch {
	case found.undecided:
		m.omissions.incomparable(in)
	case found.oddVersion:
		m.omissions.note(oddVersion, in.label)
	default:
		m.checked++
		for _, component := range in.copies {
			component.Checked = m.current
		}
		m.checkedPart = m.checkedPart || in.listed
		for path := range in.components {
			m.files[path] = true
		}
		delete(m.files, "")
	}
	// A later look at the published SBOM cannot find what redaction renamed.
	if slices.ContainsFunc(in.copies, func(c *sbom.Component) bool { return c.Original == nil }) {
		m.matches.add(in.watchLine(), found.summary())
	}
}
