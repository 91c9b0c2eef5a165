package secondopinion

import (
	"cmp"
	"context"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/audit"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
)

// Kind names the Advisor's jobs in the queue.
const Kind = "advice"

// progress records whether the text was sent. It is kept for cancelled jobs too.
type progress struct {
	Sent       bool  `json:"sent"`
	Deliveries int32 `json:"deliveries"`
}

func delivered(count int32) progress { return progress{count > 0, count} }

// Kind describes the Advisor's jobs to a worker. They have their own slots, and hold no lock or connection while they
// wait for a model.
func (s *Service) Kind() job.Kind {
	return job.Kind{Name: Kind, Slots: s.settings.Slots, Run: s.deliver, Finish: finish}
}

func (s *Service) deliver(ctx context.Context, lease *job.Lease) error {
	row, err := s.queries.AdviceOfJob(ctx, lease.Job.ID)
	asked := row.Advice
	if err != nil || asked.AnsweredAt != nil {
		return err
	}
	endpoint, err := s.agreedEndpoint(ctx, Destination{asked.URL, asked.Model})
	if err != nil {
		return err
	}
	if allowed, err := auth.StillHas(ctx, s.queries, lease.Job.Client, row.Project.ID, auth.Reviewer); err != nil {
		return err
	} else if !allowed {
		return fault.Forbidden.New("%s may no longer review in this project, so the question was dropped.", lease.Job.SubmittedBy)
	}
	requester := auth.Actor{Name: lease.Job.SubmittedBy, Client: lease.Job.Client}
	event := requester.Did("advice.send", &row.Project, "Finding %d of scan %d to %s at %s (job %d, attempt %d, %d bytes)",
		asked.FindingID, asked.ScanID, asked.Model, asked.URL, asked.JobID, lease.Job.Attempt, len(asked.Instructions)+len(asked.Text))
	if err := countDeliveries(ctx, lease, asked.Deliveries+1, event); err != nil {
		return err
	}

	call := &exchange{Endpoint: endpoint, timeout: s.settings.Timeout}
	opinion, err := call.ask(ctx, asked.Instructions, asked.Text)
	if err != nil && !call.connected.Load() {
		// If this fails, the record errs on the side of "it may have left".
		_ = countDeliveries(ctx, lease, asked.Deliveries, requester.Did("advice.unsent", &row.Project,
			"Job %d, attempt %d, got no connection, so nothing left.", asked.JobID, lease.Job.Attempt))
	}
	if err != nil {
		return s.retry(lease, err, call.retryAfter)
	}
	return lease.InTx(ctx, func(tx *db.Queries) error {
		if err := lease.Save(ctx, tx, job.Step{Stage: "answered", Protected: true}); err != nil {
			return err
		}
		return tx.AdviceAnswer(ctx, db.AdviceAnswerParams{
			JobID: asked.JobID, Verdict: opinion.Assessment, Confidence: opinion.Confidence, Reasoning: opinion.Reasoning, Fix: opinion.Fix,
		})
	})
}

// agreedEndpoint returns this process's endpoint, provided that it is the one which the reviewer saw.
func (s *Service) agreedEndpoint(ctx context.Context, agreed Destination) (Endpoint, error) {
	switch status, err := s.status(ctx, s.queries); {
	case err != nil:
		return Endpoint{}, err
	case !status.On:
		return Endpoint{}, fault.AdvisorOff.New("The Advisor has been turned off, or this worker lacks the server's --advisor-url.")
	case status.Destination != agreed:
		return Endpoint{}, fault.AdvisorChanged.New("The Advisor's endpoint is no longer the one that was agreed to, or this worker's flags name another. Ask again.")
	default:
		return s.unlock(status)
	}
}

// countDeliveries commits the count and its audit record, unless the job was cancelled or taken away first.
func countDeliveries(ctx context.Context, lease *job.Lease, count int32, event audit.Event) error {
	return lease.InTx(ctx, func(tx *db.Queries) error {
		lease.Report("asking", delivered(count))
		if err := lease.Save(ctx, tx, job.Step{Stage: "asking"}); err != nil {
			return err
		}
		if err := tx.AdviceCountDelivery(ctx, lease.Job.ID, count); err != nil {
			return err
		}
		return audit.Record(ctx, tx, event)
	})
}

// retry honours the delay that the endpoint asked for, or gives up at once if the job cannot last that long.
func (s *Service) retry(lease *job.Lease, cause error, delay time.Duration) error {
	deadline := cmp.Or(lease.Job.Deadline, new(time.Now().Add(s.jobLimits.Deadline)))
	if delay > 0 && delay >= time.Until(*deadline) {
		return fault.AdvisorRefused.New("The endpoint asks for a wait of %s, which is past --job-deadline. %s", delay.Round(time.Second), cause)
	}
	return job.RetryAfter{Cause: cause, Delay: delay}
}

// finish trusts the stored record over this claim's memory: an earlier claim may have sent the text, or even got the answer.
func finish(ctx context.Context, lease *job.Lease, cause error) error {
	return lease.InTx(ctx, func(tx *db.Queries) error {
		row, err := tx.AdviceOfJob(ctx, lease.Job.ID)
		if err != nil {
			return err
		}
		if row.Advice.AnsweredAt != nil {
			cause = nil
		}
		lease.Report("finishing", delivered(row.Advice.Deliveries))
		_, err = lease.Finish(ctx, tx, cause)
		return err
	})
}
