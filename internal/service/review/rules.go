package review

import (
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/scanner/source"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/history"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
)

// kindRule is how a copy is shown whose original is a standing rule.
const kindRule = "rule"

// RuleMatch says which findings a standing rule is about.
type RuleMatch struct {
	Scanner string `json:"scanner"`
	Rule    string `json:"rule"`
	// Path is a pattern as for exclusions. An empty one matches every path.
	Path string `json:"path" required:"false"`
}

func (m RuleMatch) in(scan *evidence.Scan) *facet.Set {
	matches := roaring.FastAnd(scan.Present, scan.Any(facet.Scanner, m.Scanner), scan.Any(facet.Rule, m.Rule))
	if m.Path != "" && !matches.IsEmpty() {
		matches.And(scan.Paths(func(path string) bool { return source.Match([]string{m.Path}, path) }))
	}
	return matches
}

// undecided returns the findings that a rule may decide. Those are the ones without a decision,
// except where a person's last word in another scan was that they count.
func (r snapshot) undecided(ctx context.Context, reader *history.Reader, among *facet.Set, now time.Time) (*facet.Set, error) {
	free := roaring.AndNot(among, roaring.AndNot(r.Decided, r.Withdrawn))
	if free.IsEmpty() {
		return free, nil
	}
	originals, err := reader.Originals(ctx, r.branch)
	if err != nil || len(originals) == 0 {
		return free, err
	}
	entries, err := reader.Entries(ctx, r.ID)
	for _, entry := range entries {
		if earlier := originals[entry.Identity]; earlier != nil && (earlier.State.Counts() || r.obstacle(entry.Ordinal, earlier, now) != "") {
			free.Remove(entry.Ordinal)
		}
	}
	return free, err
}

// ApplyRules lets the project's standing rules decide a scan's undecided findings. Of several that match, the latest does.
func (n *Session) ApplyRules(ctx context.Context, scanID int64, rules []db.StandingRulesRow) (db.Scan, error) {
	return n.edit(ctx, scanID, func(e *edit) error {
		matches, all := make([]*facet.Set, len(rules)), roaring.New()
		for i, rule := range rules {
			matches[i] = RuleMatch{rule.StandingRule.Scanner, rule.StandingRule.Rule, rule.StandingRule.PathPattern}.in(e.Scan)
			all.Or(matches[i])
		}
		free, err := e.undecided(ctx, n.Reader, all, e.now)
		if err != nil {
			return err
		}
		byOriginal := map[*history.Original][]uint32{}
		for i, rule := range rules {
			original, hits := rule.OriginalDecision, roaring.And(matches[i], free)
			if hits.IsEmpty() || original.ExpiresAt != nil && !original.ExpiresAt.After(e.now) {
				continue
			}
			free.AndNot(hits)
			byOriginal[&history.Original{ID: original.ID, State: original.State, ExpiresAt: original.ExpiresAt}] = hits.ToArray()
			if err := e.queries.StandingRuleCountHits(ctx, original.ID, int64(hits.GetCardinality())); err != nil {
				return err
			}
		}
		if len(byOriginal) == 0 {
			return nil
		}
		return e.record(ctx, auth.System(), copyEntries(byOriginal)...)
	})
}

// RulePreview is what a rule matches in some scans.
type RulePreview struct {
	// Undecided is the number of findings that it would decide, and Decided the number that it would leave to what people said.
	Undecided int               `json:"undecided"`
	Decided   int               `json:"decided"`
	Examples  []apitype.Finding `json:"examples"`
}

// PreviewRule counts what a rule matches in those scans of one project.
func (s *Service) PreviewRule(ctx context.Context, actor auth.Actor, reader *history.Reader, scanIDs []int64, match RuleMatch) (RulePreview, error) {
	preview := RulePreview{Examples: []apitype.Finding{}}
	for _, scanID := range scanIDs {
		r, err := s.read(ctx, actor, scanID, access.ErrNoScan)
		if err != nil {
			return preview, err
		}
		matches := match.in(r.Scan)
		free, err := r.undecided(ctx, reader, matches, time.Now())
		if err != nil {
			return preview, err
		}
		preview.Undecided += int(free.GetCardinality())
		preview.Decided += int(matches.GetCardinality() - free.GetCardinality())
		first := make([]uint32, previewExamples-len(preview.Examples))
		examples, err := r.load(ctx, first[:free.ManyIterator().NextMany(first)])
		if err != nil {
			return preview, err
		}
		preview.Examples = append(preview.Examples, examples...)
	}
	return preview, nil
}
