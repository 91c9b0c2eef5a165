package secondopinion

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

// AdvisorPreview is exactly what would be sent, and where: for each item, the instructions and then its text.
type AdvisorPreview struct {
	Destination
	Instructions string     `json:"instructions"`
	Items        []Question `json:"items"`
	// Digest covers all of the above.
	Digest string `json:"digest"`
}

// Question is the text about one finding.
type Question struct {
	FindingID int64  `json:"finding_id"`
	Text      string `json:"text"`
	// Finding is for pages to name the item by.
	Finding apitype.Finding `json:"-"`
}

// Consent is what a request is bound to. Either part may be empty.
type Consent struct {
	// Digest is that of the preview which the reviewer saw.
	Digest         string
	IdempotencyKey string
}

// Preview shows a reviewer what asking about those findings of a scan would send. It sends and stores nothing.
func (s *Service) Preview(ctx context.Context, actor auth.Actor, scanID int64, findingIDs []int64) (AdvisorPreview, error) {
	head, err := s.queries.ScanHead(ctx, scanID)
	if err := access.Check(actor, head.ProjectID, auth.Reviewer, err, access.ErrNoFinding); err != nil {
		return AdvisorPreview{}, err
	}
	status, err := s.status(ctx, s.queries)
	findingIDs = slices.Compact(slices.Sorted(slices.Values(findingIDs)))
	switch {
	case err != nil:
		return AdvisorPreview{}, err
	case !status.On:
		return AdvisorPreview{}, errOff
	case len(findingIDs) == 0:
		return AdvisorPreview{}, fault.InvalidRequest.New("Select at least one finding to ask about.")
	case len(findingIDs) > s.settings.Selection:
		return AdvisorPreview{}, fault.SelectionTooLarge.New("%d findings are selected, and --advisor-selection allows asking about %d at once.", len(findingIDs), s.settings.Selection)
	}
	preview := AdvisorPreview{Destination: status.Destination, Instructions: instructions}
	for _, id := range findingIDs {
		if owner, _ := finding.Split(id); owner != scanID {
			return AdvisorPreview{}, access.ErrNoFinding
		}
		detail, err := s.review.Get(ctx, actor, id)
		if err != nil {
			return AdvisorPreview{}, err
		}
		text, err := describe(detail)
		if err != nil {
			return AdvisorPreview{}, err
		}
		preview.Items = append(preview.Items, Question{id, text, detail.Finding})
	}
	digest := sha256.New()
	err = json.MarshalWrite(digest, preview)
	preview.Digest = hex.EncodeToString(digest.Sum(nil))
	return preview, err
}

// Ask accepts a job for each finding, all or none, so that each has its own attempts and deadline.
func (s *Service) Ask(ctx context.Context, actor auth.Actor, scanID int64, findingIDs []int64, consent Consent) (Batch, error) {
	preview, err := s.Preview(ctx, actor, scanID, findingIDs)
	if err != nil {
		return Batch{}, err
	}
	if consent.Digest != "" && consent.Digest != preview.Digest {
		return Batch{}, fault.AdvisorChanged.New("The text or its destination is not what the preview showed. Nothing was sent. Look at the preview again.")
	}
	head, err := db.New(s.pool).ScanHead(ctx, scanID)
	if err := access.Check(actor, head.ProjectID, auth.Reviewer, err, access.ErrNoFinding); err != nil {
		return Batch{}, err
	}
	var batchID int64
	err = postgres.InProjectTx(ctx, s.pool, head.ProjectID, func(tx pgx.Tx) (err error) {
		batchID, err = s.accept(ctx, db.New(tx), actor, scanID, preview, consent.IdempotencyKey)
		return err
	})
	if err != nil {
		return Batch{}, err
	}
	return s.Batch(ctx, actor, batchID)
}

func (s *Service) accept(ctx context.Context, tx *db.Queries, actor auth.Actor, scanID int64, preview AdvisorPreview, key string) (batchID int64, err error) {
	project, err := tx.ProjectShareForScan(ctx, scanID)
	if err == nil {
		_, err = tx.AdviceShareScan(ctx, scanID)
	}
	if err := access.Check(actor, project.ID, auth.Reviewer, err, access.ErrNoFinding); err != nil {
		return 0, err
	}
	for _, question := range preview.Items {
		accepted, fresh, err := s.jobLimits.Accept(ctx, tx, job.Request{
			Kind: Kind, ProjectID: project.ID, Subject: scanID, Client: actor.Client, By: actor.Name, Key: key,
			Command: preview.Digest, Payload: map[string]int64{"finding_id": question.FindingID},
		})
		if err != nil || !fresh {
			return accepted.ID, err
		}
		// The first job stands for the batch, and holds its key.
		batchID, key = cmp.Or(batchID, accepted.ID), ""
		if exists, err := s.review.Exists(ctx, tx, question.FindingID); err != nil || !exists {
			return 0, cmp.Or[error](err, access.ErrNoFinding)
		}
		err = tx.AdviceCreate(ctx, db.AdviceCreateParams{
			Rule: question.Finding.Rule, Path: question.Finding.Path, Line: question.Finding.Line,
			JobID: accepted.ID, BatchID: batchID, ScanID: scanID, FindingID: question.FindingID, FindingRevision: question.Finding.Revision,
			URL: preview.URL, Model: preview.Model, Instructions: preview.Instructions, Text: question.Text,
		})
		if err != nil {
			return 0, err
		}
	}
	return batchID, nil
}
