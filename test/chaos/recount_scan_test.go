package chaos

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
)

// The files named recount work out from the evidence what the manual promises. They share no type and no code with the product.

// ordinals is the number of ids that each scan has for its findings.
const ordinals = 10_000_000

// scan is a scan's row, as it is or as it was when it was deleted.
type scan struct {
	ID, Rechecks            int64
	Project                 string
	Branch, Release, Target string
	Source                  bool
	Status                  string
	Coverage                []coverage
	Starved                 bool
	Baselines               []int64
	// SBOMBaseline is the one that the matcher's findings were compared with, or 0.
	SBOMBaseline int64
	Revision     int64
	// Summary and Outcome are what the product stored. Superseded says that Outcome is no longer kept up to date.
	Summary    summary
	Outcome    string
	Superseded bool
	// Policy is the project's present one, or nil if the project is gone.
	Policy                     *policy
	FirstRevision              int64
	EndedAt, AgedAt, DeletedAt *time.Time
	DeletedBy                  string
	// RetiredAt is when retention took the scan out of its branch's standing.
	RetiredAt *time.Time

	// The rest is filled in by readEvidence.
	publication *publication
	entries     []entry
	isNew       []bool
}

type coverage struct{ Scanner, Outcome string }

type publication struct {
	Scan       int64
	Findings   []published
	Components []string
	Artifacts  int
	// Generation is that of the advisory data, if any was used.
	Generation     int64
	IsWholeRecheck bool
}

type published struct {
	Row                                                                    int64
	Fingerprint, Scanner, Rule, Severity, Category, Path, Message, Package string
	Line                                                                   int
}

// problem tells findings apart as alerts do. In these reports nothing moves.
func problem(rule, path string, line int) string { return fmt.Sprint(rule, " ", path, ":", line) }

func (p published) problem() string { return problem(p.Rule, p.Path, p.Line) }

// entry is one row of a scan's history of decisions.
type entry struct {
	ID, Scan, Revision  int64
	Kind, State, Reason string
	ExpiresAt           *time.Time
	At                  time.Time
	Bitmap, Copies      []byte
}

func (e entry) ordinals() []uint32 {
	set := roaring.New()
	_ = set.UnmarshalBinary(e.Bitmap) // A damaged one shows as a wrong count.
	return set.ToArray()
}

func (e entry) String() string {
	return fmt.Sprintf("%s %d in revision %d of scan %d at %s: %v %s until %v, %q, copies %v",
		e.Kind, e.ID, e.Revision, e.Scan, e.At.Format(clock), e.ordinals(), e.State, e.ExpiresAt, e.Reason, e.originals())
}

// originals returns, by ordinal, the decision or rule that each finding got a copy of.
func (e entry) originals() map[uint32]int64 {
	originals, rest := map[uint32]int64{}, e.Copies[min(1, len(e.Copies)):]
	next := func() uint64 {
		n, size := binary.Uvarint(rest)
		rest = rest[max(size, 0):]
		return n
	}
	for len(rest) > 0 {
		original := int64(next())
		for ordinal, count := uint32(0), next(); count > 0; count-- {
			ordinal += uint32(next())
			originals[ordinal] = original
		}
	}
	return originals
}

// finding is a published finding after some of its scan's history.
type finding struct {
	*published
	id             int64
	revision       int32
	isNew, decided bool
	state          string
	expiresAt      *time.Time
	deletedAt      *time.Time
	// copyOf is the original, if the decision in force is a copy. An undo brings back the one before.
	copyOf, earlierCopyOf int64
}

func (f finding) counts() bool { return f.state == "open" || f.state == "needs_review" }

// at replays the scan's history up to that revision. Deleted findings keep their places.
func (s *scan) at(revision int64) []finding {
	findings := make([]finding, len(s.publication.Findings))
	for i := range findings {
		findings[i] = finding{published: &s.publication.Findings[i], id: s.ID*ordinals + int64(i), revision: 1, state: "open", isNew: s.isNew[i]}
	}
	for _, e := range s.entries {
		if e.Revision > revision {
			break
		}
		originals := e.originals()
		for _, ordinal := range e.ordinals() {
			f := &findings[ordinal]
			f.revision++
			f.state, f.expiresAt, f.decided = e.State, e.ExpiresAt, e.Kind != "withdrawal"
			switch e.Kind {
			case "deletion":
				f.deletedAt = &e.At
			case "undo":
				f.copyOf = f.earlierCopyOf
			default:
				f.copyOf, f.earlierCopyOf = originals[ordinal], f.copyOf
			}
		}
	}
	return findings
}

func present(findings []finding) []finding {
	return slices.DeleteFunc(findings, func(f finding) bool { return f.deletedAt != nil })
}

// readScans returns, the latest first, the scans that the rest of a query picks.
func (w *world) readScans(rest string, arguments ...any) ([]*scan, error) {
	rows, err := query[scan](w, `
		SELECT scans.id, rechecks, named.name, branch, release, target, input <> 'report', status, coverage, `+starved+`, baseline_scans,
			coalesce((baselines->>'`+matcher+`')::bigint, 0), findings_revision, summary, gate->>'outcome', superseded, projects.policy, coalesce(endings.revision, 0), ended_at, aged_at, scans.deleted_at, deleted_by,
			(SELECT min(retired_at) FROM history.retirements WHERE project_id = named.id AND retired_at > ended_at AND strpos(branches, '"' || branch || '"') > 0)
		FROM history.all_scans AS scans JOIN history.projects AS named ON named.id = scans.project_id
		LEFT JOIN projects ON projects.id = project_id LEFT JOIN history.endings ON scan = scans.id `+rest, arguments...)
	scans := make([]*scan, len(rows))
	for i := range rows {
		scans[i] = &rows[i]
	}
	slices.SortFunc(scans, func(a, b *scan) int { return cmp.Compare(b.ID, a.ID) })
	return scans, err
}

// everyScan returns all scans of the run with their evidence, the deleted ones too.
func (w *world) everyScan() []*scan {
	scans, err := w.readScans("")
	w.must(err)
	w.must(w.readEvidence(scans))
	return scans
}

// readEvidence needs no snapshot: a publication never changes, and entries are only added.
func (w *world) readEvidence(scans []*scan) error {
	byID := map[int64]*scan{}
	var ids, baselines []int64
	for _, s := range scans {
		byID[s.ID], s.entries, ids, baselines = s, nil, append(ids, s.ID), append(baselines, s.Baselines...)
	}
	if err := w.publications.load(w, slices.Concat(ids, baselines)); err != nil {
		return err
	}
	entries, err := query[entry](w, `SELECT id, scan_id, scan_revision, kind, state, reason, expires_at, decided_at, ordinals, copies
		FROM history.decisions WHERE scan_id = ANY ($1) ORDER BY scan_revision, id`, ids)
	for _, e := range entries {
		if s := byID[e.Scan]; e.Revision <= s.Revision {
			s.entries = append(s.entries, e)
		}
	}
	for _, s := range scans {
		if s.publication = new(publication); s.Revision > 0 {
			s.publication = w.publications.of(s.ID)
		}
		s.isNew = w.newIn(s)
	}
	return err
}

// newIn tells the findings that no baseline has. Off the default branch, an advisory on a package
// that the baseline has is not new either, if the baseline was matched against other data.
func (w *world) newIn(s *scan) []bool {
	known, knownPackages := map[string]bool{}, []string{}
	for _, id := range s.Baselines {
		baseline := w.publications.of(id)
		for _, f := range baseline.Findings {
			// A scan that was wholly rechecked still stands for its SBOM, but no longer for its matches.
			if f.Scanner != matcher || id >= s.SBOMBaseline || !w.publications.of(s.SBOMBaseline).IsWholeRecheck {
				known[f.Fingerprint] = true
			}
		}
		if id == s.SBOMBaseline && s.Branch != defaultBranch && s.Rechecks == 0 && baseline.Generation != s.publication.Generation {
			knownPackages = baseline.Components
		}
	}
	isNew := make([]bool, len(s.publication.Findings))
	for i, f := range s.publication.Findings {
		isNew[i] = !known[f.Fingerprint] && !slices.Contains(knownPackages, f.Package)
	}
	return isNew
}

// publications remembers those that have been read.
type publications struct{ byScan sync.Map }

func (p *publications) load(w *world, ids []int64) error {
	missing := slices.DeleteFunc(ids, func(id int64) bool {
		_, known := p.byScan.Load(id)
		return known
	})
	rows, err := query[publication](w, `SELECT scan, findings, components, artifacts, generation, is_whole_recheck FROM history.publications WHERE scan = ANY ($1)`, missing)
	for i := range rows {
		p.byScan.Store(rows[i].Scan, &rows[i])
	}
	return err
}

func (p *publications) of(scan int64) *publication {
	if stored, known := p.byScan.Load(scan); known {
		return stored.(*publication)
	}
	return &publication{}
}
