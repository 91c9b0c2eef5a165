package manifest

import (
	"fmt"
	"slices"
	"strings"

	"vaglio/internal/model/finding"
)

const (
	// An uploaded SBOM is a scan of its own, so the source scan keeps its gap until that is accepted.
	orUpload  = " Or upload the build's CycloneDX SBOM with `vaglio import`, and have a maintainer accept this gap on the Coverage tab."
	uploadBOM = "Upload the build's CycloneDX SBOM with `vaglio import` (%s). Then have a maintainer accept this gap on the Coverage tab, and scan again."
	pinAll    = "Give each an exact version; for pip, `uv pip compile` or `pip freeze` does that."

	namesShown = 3
)

// Unreadable reports whether the file is damaged and no lock file could stand in for it. That is a problem, and no gap.
func (m *Manifest) Unreadable() bool { return m.Err != nil && m.format.locks == nil }

// Gaps says what stays unknown of the manifest's dependencies. A manifest that declares none has no gap.
func (m *Manifest) Gaps() (gaps []finding.Gap) {
	if m.format.unmatched || m.Unreadable() || len(m.Dependencies) == 0 && !m.Computed && m.Err == nil {
		return nil
	}
	add := func(kind finding.GapKind, remedy, detail string, args ...any) {
		gaps = append(gaps, finding.Gap{Name: kind.Name(m.Path), Detail: m.Path + fmt.Sprintf(detail, args...), Remedy: remedy})
	}
	all, loose := m.names(func(Dependency) bool { return true }), m.names(func(d Dependency) bool { return d.Version == "" })
	lock, upload := m.format.howToLock+orUpload, fmt.Sprintf(uploadBOM, m.format.howToList)
	switch {
	case m.Err != nil:
		add(finding.NoLockFile, lock, " has no lock file and cannot be parsed, so its dependencies were not checked.")
	case m.staleLock != "":
		add(finding.NoLockFile, lock, " has dependencies that %s lacks: %s.", m.staleLock, some(all))
	case m.format.locks != nil && len(loose) > 0:
		add(finding.NoLockFile, lock, " has no lock file. Not checked: its indirect dependencies, and those without an exact version: %s.", some(loose))
	case m.format.locks != nil && m.Computed:
		add(finding.NoLockFile, lock, " has no lock file. Not checked: its indirect dependencies, and those that it declares in code.")
	case m.format.locks != nil:
		add(finding.NoLockFile, lock, " has no lock file, so its indirect dependencies were not checked.")
	case m.format.flat && len(loose) > 0:
		add(finding.NoExactVersion, pinAll+orUpload, " has dependencies without an exact version, which were not checked: %s.", some(loose))
	case !m.format.flat:
		if len(loose) > 0 {
			add(finding.NoExactVersion, upload, " has dependencies whose exact version is not in the source, which were not checked: %s.", some(loose))
		}
		add(finding.NoIndirectList, upload, " does not list its indirect dependencies, so they were not checked.")
	}
	return gaps
}

func (m *Manifest) names(keep func(Dependency) bool) (names []string) {
	for _, d := range m.Dependencies {
		if keep(d) {
			names = append(names, fmt.Sprintf("%.80s", d.Name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// some lists the first few names and counts the rest.
func some(names []string) string {
	if len(names) <= namesShown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:namesShown], ", "), len(names)-namesShown)
}
