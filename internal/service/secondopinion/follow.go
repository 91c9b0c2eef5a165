package secondopinion

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/service/access"
	"vaglio/internal/service/admin"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
)

var errNoBatch = fault.NotFound.New("There is no such request for advice.")

// Batch is the questions that one confirmation covered.
type Batch struct {
	ID    int64     `json:"id"`
	Items []Inquiry `json:"items"`
}

// Inquiry is how far the question about one finding has come.
type Inquiry struct {
	FindingID int64  `json:"finding_id"`
	Rule      string `json:"rule"`
	Path      string `json:"path"`
	Line      int32  `json:"line"`
	Destination
	// Sent says that the text has left, or may have.
	Sent       bool        `json:"sent"`
	Assessment string      `json:"verdict,omitempty"`
	Job        apitype.Job `json:"job"`
	BatchID    int64       `json:"-"`
	// MayCancel says that a page should offer that.
	MayCancel bool `json:"-"`
}

// Active reports whether the job has yet to end.
func (i Inquiry) Active() bool { return i.Job.FinishedAt == nil }

// Batch returns a batch to anyone who may read its findings.
func (s *Service) Batch(ctx context.Context, actor auth.Actor, id int64) (Batch, error) {
	jobIDs, err := s.queries.AdviceJobsOfBatch(ctx, id)
	if err != nil {
		return Batch{}, err
	}
	items, err := s.inquiries(ctx, actor, jobIDs...)
	return Batch{id, items}, err
}

// PanelState is all that a page shows of the Advisor beside a finding.
type PanelState struct {
	FindingID int64
	Advice    *review.Advice
	// Latest is the last question about it, or nil.
	Latest *Inquiry
	MayAsk bool
}

// PanelState adds to a finding that the actor has read. It needs no query where no advice was asked for on the scan.
func (s *Service) PanelState(ctx context.Context, actor auth.Actor, detail review.Detail) (PanelState, error) {
	panel := PanelState{FindingID: detail.ID, Advice: detail.Advice, MayAsk: actor.Can(detail.ProjectID, auth.Reviewer) && s.Offered(ctx)}
	if !detail.Advised {
		return panel, nil
	}
	jobID, err := s.queries.AdviceLastJob(ctx, detail.ScanID, detail.ID)
	if errors.Is(err, pgx.ErrNoRows) {
		return panel, nil
	} else if err != nil {
		return PanelState{}, err
	}
	items, err := s.inquiries(ctx, actor, jobID)
	if err != nil {
		return PanelState{}, err
	}
	// The answer may have come since the finding was read, and a page stops looking once the job has ended.
	if panel.Latest = &items[0]; panel.Latest.Assessment != "" && (detail.Advice == nil || detail.Advice.JobID < jobID) {
		detail, err = s.review.Get(ctx, actor, detail.ID)
		panel.Advice = detail.Advice
	}
	return panel, err
}

// inquiries describes jobs of one scan.
func (s *Service) inquiries(ctx context.Context, actor auth.Actor, jobIDs ...int64) ([]Inquiry, error) {
	rows, err := s.queries.AdviceJobs(ctx, jobIDs)
	if err != nil {
		return nil, err
	} else if len(rows) == 0 {
		return nil, errNoBatch
	}
	if err := access.Check(actor, *rows[0].Job.ProjectID, auth.Viewer, nil, errNoBatch); err != nil {
		return nil, err
	}
	items := make([]Inquiry, len(rows))
	for i, row := range rows {
		items[i] = Inquiry{
			FindingID: row.FindingID, Rule: row.Rule, Path: row.Path, Line: row.Line, Destination: Destination{row.URL, row.Model},
			Sent: row.Deliveries > 0, Assessment: row.Verdict, Job: admin.Describe(actor, row.Job, row.Project), BatchID: row.BatchID,
			MayCancel: row.Job.FinishedAt == nil && row.Job.CancelRequestedAt == nil && actor.Can(*row.Job.ProjectID, admin.RoleToCancel(actor, row.Job)),
		}
	}
	return items, nil
}

// Cancel stops those jobs of a batch that can still be stopped.
func (s *Service) Cancel(ctx context.Context, actor auth.Actor, id int64) (Batch, error) {
	batch, err := s.Batch(ctx, actor, id)
	if err != nil {
		return Batch{}, err
	}
	// The last go first, or each freed slot would send the next.
	for _, item := range slices.Backward(batch.Items) {
		if _, err := s.jobs.Cancel(ctx, actor, item.Job.ID); err != nil && !fault.Is(err, fault.CancelRefused) {
			return Batch{}, err
		}
	}
	return s.Batch(ctx, actor, id)
}
