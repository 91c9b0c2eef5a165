package review

import (
	"context"
	"errors"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
)

// AdviceFacet chooses findings by the assessment of their latest advice.
const AdviceFacet facet.Name = "advice"

// The assessments that a model may give.
const (
	TruePositive  = "true_positive"
	FalsePositive = "false_positive"
	Undecided     = "needs_review"
)

// Assessments lists them.
var Assessments = []string{TruePositive, FalsePositive, Undecided}

// Advice arrives without a new collection revision, so a model could add to "all that match" unseen.
var errDecideByAdvice = fault.InvalidRequest.New("A decision on all that match cannot filter by advice. Select the findings instead.")

// ByAdvice reports whether the filter depends on what a model said.
func (f Filter) ByAdvice() bool { return len(f.Facets[AdviceFacet]) > 0 }

// Opinion is what a model says of a finding.
type Opinion struct {
	Assessment string `json:"verdict" enum:"true_positive,false_positive,needs_review"`
	// Confidence runs from 0 to 1, by the model's own account.
	Confidence float64 `json:"confidence"`
	Reasoning  string  `json:"reasoning"`
	Fix        string  `json:"fix"`
}

// Advice is an opinion with its origin. It is only ever shown: no state or gate follows from it.
type Advice struct {
	Opinion
	Model string    `json:"model"`
	At    time.Time `json:"at"`
	JobID int64     `json:"job_id"`
	// FindingRevision is the one at which it was asked for, and Stale says that the finding has changed since.
	FindingRevision int32 `json:"finding_revision"`
	Stale           bool  `json:"stale"`
}

// advice returns the latest on the finding, or nil.
func (r snapshot) advice(ctx context.Context, f apitype.Finding) (*Advice, error) {
	if !r.advised {
		return nil, nil
	}
	row, err := r.queries.AdviceLatest(ctx, r.ID, f.ID)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &Advice{
		Opinion: Opinion{Assessment: row.Verdict, Confidence: row.Confidence, Reasoning: row.Reasoning, Fix: row.Fix},
		Model:   row.Model, At: *row.AnsweredAt, JobID: row.JobID, FindingRevision: row.FindingRevision, Stale: row.FindingRevision != f.Revision,
	}, nil
}

// withAdvice returns the snapshot with the advice facet, which no shared view holds.
func (r snapshot) withAdvice(ctx context.Context) (snapshot, error) {
	if !r.advised || r.Sets[AdviceFacet] != nil {
		return r, nil
	}
	rows, err := r.queries.AdviceVerdicts(ctx, r.ID)
	sets := map[string]*facet.Set{}
	for _, assessment := range Assessments {
		sets[assessment] = roaring.New()
	}
	for _, row := range rows {
		_, ordinal := finding.Split(row.FindingID)
		sets[row.Verdict].Add(ordinal)
	}
	return r.withFacet(AdviceFacet, sets), err
}
