package admin

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
)

// DefaultRetentionDays is the age that a forecast assumes unless told otherwise.
const DefaultRetentionDays = 90

const (
	maxRetentionDays = 36_500
	largestProjects  = 20
	// scanOverhead is what a scan's own rows weigh, counted in the index entries of findings.
	scanOverhead = 100
)

// Storage says what takes the database's space, and what retention would free.
type Storage struct {
	Bytes int64 `json:"bytes"`
	// Contents are measured. They include indexes, and free space that PostgreSQL will use again.
	Contents []Content `json:"contents"`
	// RetentionDays is the age that the forecast assumes.
	RetentionDays int `json:"retention_days"`
	// All and Projects are estimates: each table is divided among the projects by their rows. Projects has the largest ones.
	All      Footprint   `json:"all"`
	Projects []Footprint `json:"projects"`
}

// Content is one kind of stored data.
type Content struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
}

// Footprint is what one project, or all of them, take now and what of that retention would free.
type Footprint struct {
	Project    string `json:"project,omitempty"`
	Scans      int    `json:"scans"`
	Bytes      int64  `json:"bytes"`
	FreedScans int    `json:"freed_scans"`
	FreedBytes int64  `json:"freed_bytes"`
}

// The kinds of content. Those before advisories belong to projects.
const (
	findingText = iota
	scanRecords
	sboms
	alerts
	advisories
	auditLog
	everythingElse
)

var contents = [...]struct {
	name   string
	tables []string
}{
	findingText: {"Findings", []string{"findings"}},
	scanRecords: {"Scans, their jobs and decisions", []string{
		"scans", "jobs", "facets", "scan_identities", "scan_lists", "part_scans", "rules", "decisions", "finding_decisions",
	}},
	sboms:          {"SBOMs", []string{"artifacts", "components", "sbom_watches"}},
	alerts:         {"Alerts", []string{"alerts", "alert_sets", "alert_set_changes", "alert_events", "alert_identities"}},
	advisories:     {name: "Advisory data"},
	auditLog:       {"Audit log", []string{"audit_events"}},
	everythingElse: {name: "Waiting uploads and the rest"},
}

// weights says, in a unit of its own for each kind, how much of the projects' content some scans account for.
type weights [advisories]float64

func (w weights) bytes(all weights, measured []Content) (sum int64) {
	for kind, weight := range w {
		if weight > 0 {
			sum += int64(weight / all[kind] * float64(measured[kind].Bytes))
		}
	}
	return sum
}

// Storage reads every scan's layout, so its time grows with the number of scans.
func (s *Service) Storage(ctx context.Context, actor auth.Actor, retentionDays int) (storage Storage, err error) {
	if err := actor.RequireAdmin(); err != nil {
		return storage, err
	}
	if storage.RetentionDays = cmp.Or(retentionDays, DefaultRetentionDays); retentionDays < 0 || retentionDays > maxRetentionDays {
		return storage, fault.InvalidRequest.New("Retention is from 1 to %d days.", maxRetentionDays)
	}
	if storage.Contents, storage.Bytes, err = s.measure(ctx); err != nil {
		return storage, err
	}
	projects, err := s.queries.Projects(ctx, true, nil)
	if err != nil {
		return storage, err
	}
	var all weights
	usages := make([]usage, len(projects))
	for i, project := range projects {
		if usages[i], err = s.usageOf(ctx, project, time.Duration(storage.RetentionDays)*24*time.Hour); err != nil {
			return storage, err
		}
		for kind, weight := range usages[i].now {
			all[kind] += weight
		}
	}
	storage.Projects = []Footprint{}
	for _, u := range usages {
		u.Bytes = u.now.bytes(all, storage.Contents)
		u.FreedBytes = u.Bytes - u.kept.bytes(all, storage.Contents)
		storage.All = Footprint{"", storage.All.Scans + u.Scans, storage.All.Bytes + u.Bytes, storage.All.FreedScans + u.FreedScans, storage.All.FreedBytes + u.FreedBytes}
		storage.Projects = append(storage.Projects, u.Footprint)
	}
	slices.SortStableFunc(storage.Projects, func(a, b Footprint) int { return cmp.Compare(b.Bytes, a.Bytes) })
	storage.Projects = storage.Projects[:min(len(projects), largestProjects)]
	return storage, nil
}

func (s *Service) measure(ctx context.Context) (measured []Content, total int64, err error) {
	tables, err := s.queries.TableSizes(ctx)
	if err != nil {
		return nil, 0, err
	}
	for _, table := range tables {
		total += table.Bytes
	}
	blobs, err := s.queries.BlobSizes(ctx)
	measured = make([]Content, len(contents))
	measured[sboms].Bytes, measured[advisories].Bytes = blobs.Sboms, blobs.Advisories
	rest := total
	for kind, content := range contents {
		measured[kind].Name = content.name
		for _, table := range tables {
			if slices.Contains(content.tables, table.Name) {
				measured[kind].Bytes += table.Bytes
			}
		}
		rest -= measured[kind].Bytes
	}
	measured[everythingElse].Bytes = max(rest, 0)
	return measured, total, err
}

// usage is a project's share of the content now, and after retention.
type usage struct {
	Footprint
	now, kept weights
}

// usageOf counts what several scans share once, and as freed only if all of them go.
func (s *Service) usageOf(ctx context.Context, project db.Project, keep time.Duration) (u usage, err error) {
	expired, err := s.queries.RetentionExpiredScans(ctx, project.ID, keep, math.MaxInt32)
	if err != nil {
		return u, err
	}
	scans, err := s.queries.ScanSizes(ctx, project.ID)
	if err != nil {
		return u, err
	}
	alertCount, err := s.queries.AlertCount(ctx, project.ID)
	if err != nil {
		return u, err
	}
	isKept := func(scanID int64) bool {
		_, goes := slices.BinarySearch(expired, scanID)
		return !goes
	}
	rows, keptRows := roaring64.New(), roaring64.New()
	err = evidence.EachScanRows(ctx, s.queries, project.ID, func(scanID int64, used *roaring64.Bitmap) bool {
		if rows.Or(used); isKept(scanID) {
			keptRows.Or(used)
		}
		return true
	})
	u.Footprint, u.now = Footprint{Project: project.Name, Scans: len(scans), FreedScans: len(expired)}, weigh(scans, rows, alertCount)
	u.kept = weigh(slices.DeleteFunc(scans, func(scan db.ScanSizesRow) bool { return !isKept(scan.ID) }), keptRows, alertCount)
	return u, err
}

func weigh(scans []db.ScanSizesRow, rows *roaring64.Bitmap, alertCount int64) weights {
	w := weights{findingText: float64(rows.GetCardinality()), alerts: float64(alertCount)}
	counted := map[int64]bool{}
	for _, scan := range scans {
		w[scanRecords] += float64(scan.Findings + scanOverhead)
		if !counted[scan.BlobID] {
			w[sboms], counted[scan.BlobID] = w[sboms]+float64(scan.SbomBytes), true
		}
	}
	return w
}
