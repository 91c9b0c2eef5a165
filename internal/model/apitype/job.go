package apitype

import (
	"time"

	"vaglio/internal/model/fault"
)

// Job is a piece of accepted work.
type Job struct {
	ID      int64  `json:"id"`
	Kind    string `json:"kind"`
	Project string `json:"project,omitempty"`
	// ScanID is the scan that the job works on, if any.
	ScanID      int64          `json:"scan_id,omitzero"`
	Status      string         `json:"status"`
	Stage       string         `json:"stage"`
	Protected   bool           `json:"protected"`
	Progress    map[string]any `json:"progress"`
	Attempt     int32          `json:"attempt"`
	MaxAttempts int32          `json:"max_attempts"`
	Revision    int64          `json:"revision"`
	// Error is why the job failed, or why it went back to the queue.
	Error       *fault.Error `json:"error,omitempty"`
	SubmittedBy string       `json:"submitted_by"`
	CreatedAt   time.Time    `json:"created_at"`
	StartedAt   *time.Time   `json:"started_at"`
	Deadline    *time.Time   `json:"deadline"`
	FinishedAt  *time.Time   `json:"finished_at"`
	// Internals are for admins only.
	Internals *Internals `json:"internals,omitempty"`
}

// Internals are a job's lease and stored state.
type Internals struct {
	RunID          string         `json:"run_id"`
	Worker         string         `json:"worker"`
	Host           string         `json:"host,omitempty"`
	LeaseExpiresAt *time.Time     `json:"lease_expires_at"`
	HeartbeatAt    *time.Time     `json:"heartbeat_at"`
	AvailableAt    time.Time      `json:"available_at"`
	Payload        map[string]any `json:"payload"`
	Checkpoint     map[string]any `json:"checkpoint"`
	History        []Attempt      `json:"history"`
}

// Attempt is a claim that ended in something other than success.
type Attempt struct {
	Attempt int       `json:"attempt"`
	Worker  string    `json:"worker"`
	Stage   string    `json:"stage"`
	At      time.Time `json:"at"`
	Cause   string    `json:"cause"`
}
