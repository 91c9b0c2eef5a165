// Package job is the durable queue: acceptance, leases and the worker loop. It knows nothing of what jobs do.
package job

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/safetext"
	"vaglio/internal/store/db"
)

// The states of a job. The last three are final.
const (
	Queued     = "queued"
	Leased     = "leased"
	Running    = "running"
	Cancelling = "cancelling"
	Completed  = "completed"
	Failed     = "failed"
	Cancelled  = "cancelled"
)

// Statuses lists the states.
var Statuses = []string{Queued, Leased, Running, Cancelling, Completed, Failed, Cancelled}

const maxKeyLength = 200

// Limits apply to every job.
type Limits struct {
	Lease time.Duration
	// Deadline is counted from when the work first starts, and MaxWait from when the job first has to wait.
	Deadline, MaxWait time.Duration
	Attempts          int
	// Backoff is the delay before the second attempt. It doubles for each of the next eight.
	Backoff time.Duration
	// PayloadBytes is the largest size of a payload or checkpoint.
	PayloadBytes int
}

// DefaultLimits returns the limits that apply unless the operator sets others.
func DefaultLimits() Limits {
	return Limits{Lease: 30 * time.Second, Deadline: 30 * time.Minute, MaxWait: time.Hour, Attempts: 3, Backoff: time.Second, PayloadBytes: 16 << 10}
}

// Request asks for a job.
type Request struct {
	Kind string
	// ProjectID, Subject and BlobID are 0 for none.
	ProjectID, Subject, BlobID int64
	// Client is the user or token to which the idempotency key belongs, and By is their name for display.
	Client, By string
	Key        string
	// Command identifies the request. Repeating an idempotency key with another command is a conflict.
	Command any
	Payload any
	// Host, when set, restricts the job to workers on that host.
	Host string
	// Attempts overrides Limits.Attempts unless it is 0.
	Attempts int
}

// Accept creates the job in the caller's transaction. If the idempotency key was used before, it returns the earlier job and false.
func (l Limits) Accept(ctx context.Context, tx *db.Queries, request Request) (db.Job, bool, error) {
	if safetext.Fit(request.Key, maxKeyLength) != request.Key {
		return db.Job{}, false, fault.InvalidRequest.New("An idempotency key is text of at most %d bytes.", maxKeyLength)
	}
	payload, err := l.encode("payload", request.Payload)
	if err != nil {
		return db.Job{}, false, err
	}
	command, err := json.Marshal([]any{request.ProjectID, request.Command}, json.Deterministic(true))
	if err != nil {
		return db.Job{}, false, err
	}
	digest := sha256.Sum256(command)
	created, err := tx.JobCreate(ctx, db.JobCreateParams{
		Kind: request.Kind, ProjectID: orNull(request.ProjectID), Subject: orNull(request.Subject), BlobID: orNull(request.BlobID),
		Client: request.Client, SubmittedBy: request.By, IdempotencyKey: orNull(request.Key), CommandDigest: digest[:],
		Payload: payload, Host: request.Host, MaxWait: l.MaxWait, MaxAttempts: int32(cmp.Or(request.Attempts, l.Attempts)),
	})
	if !errors.Is(err, pgx.ErrNoRows) {
		return created, err == nil, err
	}
	earlier, err := tx.JobByKey(ctx, request.Client, request.Kind, &request.Key)
	if err == nil && !slices.Equal(earlier.CommandDigest, digest[:]) {
		err = fault.IdempotencyConflict.New("This idempotency key was already used for a different request. Use a new key.")
	}
	return earlier, false, err
}

// Cancel stores the request to stop a job. Asking again changes nothing.
func Cancel(ctx context.Context, queries *db.Queries, id int64) (db.Job, error) {
	job, err := queries.JobCancel(ctx, id)
	if !errors.Is(err, pgx.ErrNoRows) {
		return job, err
	}
	switch job, err = queries.JobByID(ctx, id); {
	case err != nil || job.CancelRequestedAt != nil:
		return job, err
	case job.FinishedAt != nil:
		return job, fault.CancelRefused.New("The job has already %s.", job.Status)
	default:
		return job, fault.CancelRefused.New("The job is in a stage that cannot be interrupted. It ends shortly.")
	}
}

// ErrorOf returns why a job failed or went back to the queue, or nil.
func ErrorOf(job db.Job) *fault.Error {
	if job.ErrorCode == "" {
		return nil
	}
	return &fault.Error{Code: fault.Code(job.ErrorCode), Detail: job.ErrorDetail}
}

func (l Limits) encode(what string, value any) ([]byte, error) {
	encoded, err := json.Marshal(value, json.Deterministic(true))
	if err == nil && len(encoded) > l.PayloadBytes {
		err = fault.PayloadTooLarge.New("The job's %s has %d bytes, and --max-payload allows %d.", what, len(encoded), l.PayloadBytes)
	}
	return encoded, err
}

func orNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

// RefuseIfActive takes the result of a query that counts active jobs, and refuses a deletion if there are any.
func RefuseIfActive(active int64, err error) error {
	if err == nil && active > 0 {
		return fault.JobActive.New("A job is still working on this. Wait for it to end, or cancel it.")
	}
	return err
}
