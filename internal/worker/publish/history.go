package publish

import (
	"context"
	"errors"
	"math"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/safetext"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/service/review"
	"vaglio/internal/store/db"
)

type fingerprints = map[finding.Fingerprint]struct{}

// history is what the project's earlier scans say of this one's findings.
type history struct {
	// branch is the default one, from which the baselines come.
	branch string
	// baselines and known are by scanner: the scan that "new" is judged against, and its findings.
	baselines map[string]int64
	known     map[string]fingerprints
	fixed     fingerprints
}

func (p *publication) loadHistory(ctx context.Context, manifest protocol.Manifest) (history, error) {
	h := history{baselines: map[string]int64{}, known: map[string]fingerprints{}, fixed: fingerprints{}}
	project, err := p.Queries.ProjectByID(ctx, p.scan.ProjectID)
	if err != nil {
		return h, err
	}
	h.branch = project.DefaultBranch
	// A scan of the default branch looks back; any other takes the default branch as it is now.
	before := int64(math.MaxInt64)
	if p.scan.Branch == project.DefaultBranch {
		before = p.scanID
	}
	loaded := map[int64]fingerprints{}
	for _, row := range manifest.Coverage {
		baseline, err := p.Queries.ScanBaseline(ctx, db.ScanBaselineParams{ProjectID: project.ID, Branch: project.DefaultBranch, Before: before, Scanner: safetext.Clean(row.Scanner)})
		if errors.Is(err, pgx.ErrNoRows) {
			continue
		}
		if _, ok := loaded[baseline]; err == nil && !ok && row.Findings > 0 {
			loaded[baseline], err = review.Fingerprints(ctx, p.Queries, baseline)
		}
		if err != nil {
			return h, err
		}
		h.baselines[row.Scanner], h.known[row.Scanner] = baseline, loaded[baseline]
	}
	fixed, err := p.Queries.StandingDecisionsFixed(ctx, project.ID, []string{p.scan.Branch, project.DefaultBranch})
	for _, fingerprint := range fixed {
		h.fixed[fingerprint] = struct{}{}
	}
	return h, err
}

// marks returns the yes-or-no facets that the finding has.
func (h history) marks(f *finding.Finding) []facet.Name {
	marks := make([]facet.Name, 0, 2)
	if _, known := h.known[f.Scanner][f.Fingerprint]; !known {
		marks = append(marks, facet.New)
	}
	if _, regressed := h.fixed[f.Fingerprint]; regressed {
		marks = append(marks, facet.Regression)
	}
	return marks
}
