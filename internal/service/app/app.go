// Package app gathers the use cases that pages, the API and the worker share.
package app

import (
	"log/slog"

	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/model/safetext"
	"vaglio/internal/queue/job"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/service/admin"
	"vaglio/internal/service/advisory"
	"vaglio/internal/service/alert"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/decisionimport"
	"vaglio/internal/service/dossier"
	"vaglio/internal/service/gap"
	"vaglio/internal/service/metrics"
	"vaglio/internal/service/project"
	"vaglio/internal/service/review"
	"vaglio/internal/service/rule"
	"vaglio/internal/service/scan"
	"vaglio/internal/service/secondopinion"
	"vaglio/internal/service/sentform"
	"vaglio/internal/service/standing"
	"vaglio/internal/service/upgrade"
	"vaglio/internal/service/webhook"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
	"vaglio/internal/store/postgres"
	"vaglio/internal/store/vault"
)

// Config is what the use cases are made from.
type Config struct {
	Pool      *pgxpool.Pool
	Notifier  *postgres.Notifier
	Key       *vault.Key
	Limits    protocol.Limits
	JobLimits job.Limits
	MaxReason safetext.ReasonLimit
	Log       *slog.Logger
	Version   string
	// PublicURL is where people reach the server, without a final slash. It is empty in a worker that was not told.
	PublicURL string
	Advice    secondopinion.Settings
}

// App holds one of each service.
type App struct {
	Config
	Auth     *auth.Service
	Projects *project.Service
	Scans    *scan.Service
	Review   *review.Service
	Admin    *admin.Service
	Standing *standing.Service
	Alerts   *alert.Service
	Dossiers *dossier.Service
	Evidence *evidence.Cache
	Rules    *rule.Service

	Advisories *advisory.Service
	Upgrades   *upgrade.Service
	Gaps       *gap.Service
	Webhooks   *webhook.Service
	Metrics    *metrics.Metrics
	Advisor    *secondopinion.Service
	SentForms  sentform.Service
}

// DecisionImporter returns the use case that brings decisions in from a file.
func (a *App) DecisionImporter() decisionimport.Importer {
	return decisionimport.Importer{Projects: a.Projects, Scans: a.Scans, Review: a.Review, MaxReason: a.MaxReason}
}

// New makes the services.
func New(config Config) *App {
	scans := evidence.NewCache()
	reviews := review.New(config.Pool, scans, config.MaxReason)
	jobs := admin.New(config.Pool)
	a := &App{
		Config: config, Auth: auth.New(config.Pool), Projects: project.New(config.Pool, reviews, config.MaxReason), Review: reviews, Admin: jobs,
		Advisories: &advisory.Service{Pool: config.Pool, JobLimits: config.JobLimits, MaxUpload: config.Limits.UploadBytes},
		Advisor:    secondopinion.New(config.Advice, config.Pool, config.Key, reviews, jobs, config.JobLimits),
		Webhooks:   &webhook.Service{Pool: config.Pool, Key: config.Key, JobLimits: config.JobLimits, PublicURL: config.PublicURL},
		Upgrades:   &upgrade.Service{Pool: config.Pool, Review: reviews},
		Gaps:       &gap.Service{Pool: config.Pool, MaxReason: config.MaxReason},
		Standing:   standing.New(config.Pool, scans, reviews),
		Alerts:     alert.New(config.Pool, reviews, config.MaxReason),
		Evidence:   scans,
		Rules:      rule.New(config.Pool, reviews),
		Metrics:    metrics.New(),
		SentForms:  sentform.Service{Queries: db.New(config.Pool), Key: config.Key},
		Scans: &scan.Service{
			Pool: config.Pool, Notifier: config.Notifier, Key: config.Key, Review: reviews, Evidence: scans, Limits: config.Limits, JobLimits: config.JobLimits, MaxReason: config.MaxReason,
		},
	}
	a.Dossiers = &dossier.Service{Pool: config.Pool, Scans: a.Scans, Review: reviews, Standing: a.Standing}
	return a
}
