package publish

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/scanstatus"
	"vaglio/internal/queue/job"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/service/review"
	"vaglio/internal/service/scan"
	"vaglio/internal/store/db"
	"vaglio/internal/store/vault"
)

// DefaultAcknowledgeFor is how long a verdict waits for a scanner that does not answer an acknowledgement.
const DefaultAcknowledgeFor = 30 * time.Second

// checkpoint binds a job to one run, and then to one result.
type checkpoint struct {
	Scanner  string            `json:"scanner,omitempty"`
	Identity protocol.Identity `json:"identity,omitzero"`
	// Artifacts is the digest of the manifest's list of them.
	Artifacts  string               `json:"artifacts_digest,omitempty"`
	Provenance *protocol.Provenance `json:"provenance,omitempty"`
	Status     scanstatus.Status    `json:"status,omitempty"`
	ExpiresAt  time.Time            `json:"expires_at,omitzero"`
	Persisted  bool                 `json:"scanner_persisted"`
	// PersistedBy is the claim that committed. Any other is recovering.
	PersistedBy int32 `json:"persisted_by_claim,omitzero"`
}

// Publisher is one worker's means of doing scans.
type Publisher struct {
	Queries   *db.Queries
	Scanner   *protocol.Client
	Key       *vault.Key
	Review    *review.Service
	Limits    protocol.Limits
	JobLimits job.Limits
	// Roots are the folders that may be scanned, and Private those that never are, such as the data folder.
	Roots, Private []string
	AcknowledgeFor time.Duration
	// OutagePause is the time between claims while the scanner does not answer.
	OutagePause time.Duration
	// FetchAdvisories asks for the data that is downloaded only once a scan needs it. An offline worker has none.
	FetchAdvisories func(ctx context.Context, ecosystems []string) error
	// Published, when set, is told how long each successful run of steps 1 to 3 took, scanning included.
	Published func(time.Duration)

	scannerFailed atomic.Bool
}

// Kinds returns the jobs for a worker that does that many scans at a time.
func (p *Publisher) Kinds(slots int) []job.Kind {
	return []job.Kind{
		p.scanKind(scan.JobKind, slots), p.scanKind(scan.RecheckKind, 1),
		{Name: scan.CleanupKind, Slots: 2, Run: p.cleanUp, Finish: p.finishCleanup},
	}
}

func (p *Publisher) scanKind(name string, slots int) job.Kind {
	return job.Kind{
		Name: name, Slots: slots, Ready: p.awaitScanner,
		Run: func(ctx context.Context, lease *job.Lease) error {
			began := time.Now()
			work, err := p.open(lease)
			if err == nil {
				err = work.run(ctx)
			}
			if fault.Is(err, fault.ScannerUnreachable) {
				p.scannerFailed.Store(true)
			}
			if err == nil && p.Published != nil {
				p.Published(time.Since(began))
			}
			return err
		},
		Finish: func(ctx context.Context, lease *job.Lease, cause error) error {
			work, err := p.open(lease)
			if err != nil {
				return err
			}
			return work.finish(ctx, cause)
		},
	}
}

// publication is one claim's view of one scan's job.
type publication struct {
	*Publisher
	lease      *job.Lease
	scanID     int64
	payload    scan.Payload
	checkpoint checkpoint
	progress   apitype.Progress
	// scan is the row as it stood when the result was bound.
	scan db.Scan
}

func (p *Publisher) open(lease *job.Lease) (*publication, error) {
	work := &publication{Publisher: p, lease: lease, scanID: *lease.Job.Subject}
	return work, errors.Join(lease.Payload(&work.payload), lease.Checkpoint(&work.checkpoint))
}

func (p *publication) showPublished(findings int) {
	p.progress.Published = findings
	p.lease.Report("publishing", p.progress)
}
