// Package secondopinion is the Advisor: it asks a language model what it makes of a finding. It never changes a
// decision or a gate.
package secondopinion

import (
	"cmp"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/queue/job"
	"vaglio/internal/service/admin"
	"vaglio/internal/service/review"
	"vaglio/internal/store/db"
	"vaglio/internal/store/vault"
)

// The settings that apply unless the operator gives others.
const (
	DefaultTimeout   = 3 * time.Minute
	DefaultSlots     = 2
	DefaultSelection = 25
)

// Settings are the operator's. A zero stands for the default.
type Settings struct {
	// Fixed, when it has a URL, is used instead of any endpoint that an admin set.
	Fixed Endpoint
	// Timeout bounds one exchange with the endpoint.
	Timeout time.Duration
	// Slots is how many questions a worker has open at a time, and Selection how many one confirmation may cover.
	Slots, Selection int
}

// Service holds the use cases.
type Service struct {
	settings     Settings
	pool         *pgxpool.Pool
	queries      *db.Queries
	vault        *vault.Key
	review       *review.Service
	jobs         *admin.Service
	jobLimits    job.Limits
	availability atomic.Pointer[availability]
}

// New returns the service.
func New(settings Settings, pool *pgxpool.Pool, key *vault.Key, reviews *review.Service, jobs *admin.Service, limits job.Limits) *Service {
	settings.Timeout = cmp.Or(settings.Timeout, DefaultTimeout)
	settings.Slots, settings.Selection = cmp.Or(settings.Slots, DefaultSlots), cmp.Or(settings.Selection, DefaultSelection)
	return &Service{settings: settings, pool: pool, queries: db.New(pool), vault: key, review: reviews, jobs: jobs, jobLimits: limits}
}
