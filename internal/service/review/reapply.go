package review

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
)

// Obstacle is why an earlier decision does not carry over. It is empty for one that does.
type Obstacle string

// The obstacles.
const (
	AlreadyDecided Obstacle = "already_decided"
	WasFixed       Obstacle = "regression"
	HasExpired     Obstacle = "expired"
	TwinsDiffer    Obstacle = "twins_differ"
)

const previewExamples = 20

// Preview says what reapplying would do at one collection revision.
type Preview struct {
	Revision int64 `json:"findings_revision"`
	// Digest identifies what would carry over, which depends on other scans too.
	Digest string `json:"digest"`
	// Carried is the number of findings that would get a decision.
	Carried int `json:"carried"`
	// Groups has one entry per earlier state and obstacle, those that carry over first.
	Groups []PreviewGroup `json:"groups"`
}

// PreviewGroup is the findings with one earlier state and one obstacle, or none.
type PreviewGroup struct {
	State    finding.State    `json:"state"`
	Obstacle Obstacle         `json:"obstacle,omitempty"`
	Count    int              `json:"count"`
	Examples []PreviewExample `json:"examples"`
}

// PreviewExample is a finding with its earlier decision, which names its origin.
type PreviewExample struct {
	Finding apitype.Finding  `json:"finding"`
	Earlier apitype.Decision `json:"earlier"`
}

// candidate is a finding whose fingerprint was decided in another scan.
type candidate struct {
	db.StandingDecisionsForRow
	ordinal  uint32
	earlier  *apitype.Decision
	obstacle Obstacle
}

// Preview returns what Reapply would carry over, and what it would not and why.
func (s *Service) Preview(ctx context.Context, actor auth.Actor, scanID int64) (Preview, error) {
	r, err := s.read(ctx, actor, scanID, access.ErrNoScan)
	if err != nil {
		return Preview{}, err
	}
	project, err := r.queries.ProjectByID(ctx, r.projectID)
	if err != nil {
		return Preview{}, err
	}
	candidates, err := r.candidates(ctx, project, time.Now())
	if err != nil {
		return Preview{}, err
	}
	preview := Preview{Revision: r.Revision, Digest: digestOf(candidates), Groups: []PreviewGroup{}}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.obstacle, b.obstacle), cmp.Compare(a.earlier.State, b.earlier.State), cmp.Compare(a.ordinal, b.ordinal))
	})
	for len(candidates) > 0 {
		group := PreviewGroup{State: candidates[0].earlier.State, Obstacle: candidates[0].obstacle}
		for group.Count < len(candidates) && candidates[group.Count].obstacle == group.Obstacle && candidates[group.Count].earlier.State == group.State {
			group.Count++
		}
		if group.Examples, err = r.examples(ctx, candidates[:min(group.Count, previewExamples)]); err != nil {
			return Preview{}, err
		}
		if group.Obstacle == "" {
			preview.Carried += group.Count
		}
		preview.Groups, candidates = append(preview.Groups, group), candidates[group.Count:]
	}
	return preview, nil
}

func (r snapshot) examples(ctx context.Context, candidates []candidate) ([]PreviewExample, error) {
	ordinals, earlier := make([]uint32, len(candidates)), map[int64]*apitype.Decision{}
	for i, c := range candidates {
		ordinals[i], earlier[c.FindingID] = c.ordinal, c.earlier
	}
	findings, err := r.load(ctx, ordinals)
	examples := make([]PreviewExample, len(findings))
	for i, f := range findings {
		examples[i] = PreviewExample{f, withOrigin(*earlier[f.ID])}
	}
	return examples, err
}

// Reapply carries earlier decisions over, provided that the scan is still at that collection revision
// and, unless the digest is empty, that they are those of the preview that had it.
func (s *Service) Reapply(ctx context.Context, actor auth.Actor, scanID, revision int64, digest string) (applied Applied, err error) {
	applied.Revision, err = s.change(ctx, actor, auth.Reviewer, scanID, access.ErrNoScan, func(e *edit) (err error) {
		if e.Revision != revision {
			return fault.FindingsChanged(e.Revision)
		}
		applied.Applied, err = e.reapply(ctx, actor, digest)
		return err
	})
	return applied, err
}

// ReapplyAsAsked does so in a job's transaction for the submitter who asked, if the project still allows that.
func (s *Service) ReapplyAsAsked(ctx context.Context, tx *db.Queries, submitter auth.Actor, scanID int64) error {
	_, err := s.changeIn(ctx, tx, auth.System(), auth.Reviewer, scanID, access.ErrNoScan, func(e *edit) (err error) {
		if e.project.AllowReapply {
			_, err = e.reapply(ctx, submitter, "")
		}
		return err
	})
	return err
}

func (e *edit) reapply(ctx context.Context, actor auth.Actor, digest string) (applied int, err error) {
	candidates, err := e.candidates(ctx, e.project, e.now)
	if err != nil {
		return 0, err
	}
	if digest != "" && digest != digestOf(candidates) {
		return 0, fault.CollectionChanged.New("The earlier decisions have changed since the preview.").At(e.Revision)
	}
	var entries []entry
	byOrigin := map[int64]*facet.Set{}
	for _, c := range candidates {
		if c.obstacle != "" {
			continue
		}
		if byOrigin[c.DecisionID] == nil {
			byOrigin[c.DecisionID] = roaring.New()
			carried := withOrigin(*c.earlier)
			carried.Kind = kindReapplied
			entries = append(entries, entry{Decision: carried, ordinals: byOrigin[c.DecisionID]})
		}
		byOrigin[c.DecisionID].Add(c.ordinal)
		applied++
	}
	if applied == 0 {
		return 0, nil
	}
	return applied, e.record(ctx, actor, entries...)
}

// withOrigin names who first made the decision and where, however often it has been carried since.
func withOrigin(d apitype.Decision) apitype.Decision {
	d.OriginBy, d.OriginScanID = cmp.Or(d.OriginBy, d.By), cmp.Or(d.OriginScanID, d.ScanID)
	return d
}

// candidates pairs findings with the latest decision on their fingerprint, from the same or the default branch.
func (r snapshot) candidates(ctx context.Context, project db.Project, now time.Time) ([]candidate, error) {
	rows, err := r.queries.StandingDecisionsFor(ctx, r.scanID, r.projectID, []string{r.branch, project.DefaultBranch})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b db.StandingDecisionsForRow) int {
		return cmp.Or(finding.Fingerprint(a.Fingerprint).Compare(b.Fingerprint), cmp.Compare(b.DecisionID, a.DecisionID))
	})
	rows = slices.CompactFunc(rows, func(a, b db.StandingDecisionsForRow) bool { return a.Fingerprint == b.Fingerprint })
	decisions, err := loadDecisions(ctx, r.queries, rows, func(row db.StandingDecisionsForRow) int64 { return row.DecisionID })
	if err != nil {
		return nil, err
	}
	candidates := make([]candidate, 0, len(rows))
	for _, row := range rows {
		_, ordinal := finding.Split(row.FindingID)
		// A decision of this scan's own is no earlier one, and "open" is the absence of one.
		if earlier := decisions[row.DecisionID]; earlier != nil && earlier.ScanID != r.scanID && earlier.State != finding.Open {
			candidates = append(candidates, candidate{row, ordinal, earlier, r.obstacle(ordinal, earlier, now)})
		}
	}
	markUnevenTwins(candidates)
	return candidates, nil
}

func (r snapshot) obstacle(ordinal uint32, earlier *apitype.Decision, now time.Time) Obstacle {
	switch {
	case r.Decided.Contains(ordinal) && !r.Withdrawn.Contains(ordinal):
		return AlreadyDecided
	case earlier.State == finding.Fixed:
		return WasFixed
	case earlier.ExpiredBy(now):
		return HasExpired
	}
	return ""
}

// markUnevenTwins holds back twins unless their number is unchanged and all had the same decision.
// The candidates are in the order of their fingerprints, which keeps twins together.
func markUnevenTwins(candidates []candidate) {
	for len(candidates) > 0 {
		first, size := candidates[0], 1
		for size < len(candidates) && finding.Fingerprint(candidates[size].Fingerprint).Twin(0) == finding.Fingerprint(first.Fingerprint).Twin(0) {
			size++
		}
		group := candidates[:size]
		uneven := size != max(int(first.Twins), 1) || slices.ContainsFunc(group, func(c candidate) bool {
			return c.TwinsThen != c.Twins || c.earlier.State != first.earlier.State || !sameMoment(c.earlier.ExpiresAt, first.earlier.ExpiresAt)
		})
		for i := range group {
			if uneven && group[i].obstacle == "" {
				group[i].obstacle = TwinsDiffer
			}
		}
		candidates = candidates[size:]
	}
}

func sameMoment(a, b *time.Time) bool { return a == b || a != nil && b != nil && a.Equal(*b) }
