package advisory

import (
	"context"
	"time"

	"github.com/dustin/go-humanize/english"

	"vaglio/internal/scanner/osv"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
)

const recentJobs = 5

// The states of an ecosystem's data. A scan that needs any but current data is partial.
const (
	Current = "current"
	Stale   = "stale"
	Missing = "missing"
)

// Status is the advisory data as it stands.
type Status struct {
	Active   *Generation `json:"active,omitempty"`
	Previous *Generation `json:"previous,omitempty"`
	// Ecosystems has each supported one, as it is in the active generation. A distribution is listed once it has data.
	Ecosystems []Ecosystem `json:"ecosystems"`
	// Threats has the lists of exploited vulnerabilities, KEV and EPSS, once they have data. No scan needs them.
	Threats []Ecosystem `json:"threats"`
	// Watching is absent until the first SBOM was due for a comparison.
	Watching *Watching `json:"watching,omitempty"`
	// Jobs are the latest updates and imports, the last first.
	Jobs []Job `json:"jobs"`
}

// Wanting lists the ecosystems whose data is missing or stale, for a sentence. It is empty if there are none.
func (s Status) Wanting() string {
	var names []string
	for _, e := range s.Ecosystems {
		if e.State != Current {
			names = append(names, e.Name)
		}
	}
	return english.WordSeries(names, "or")
}

// Generation is one immutable set of advisory data.
type Generation struct {
	ID        int64     `json:"id"`
	Origin    string    `json:"origin" enum:"update,import"`
	CreatedBy string    `json:"created_by"`
	CreatedAt time.Time `json:"created_at"`
	// FetchedAt is that of its oldest ecosystem.
	FetchedAt time.Time `json:"fetched_at"`
	Records   int64     `json:"records"`
	Bytes     int64     `json:"bytes"`
}

// Ecosystem describes one registry's advisories.
type Ecosystem struct {
	Name      string    `json:"name"`
	State     string    `json:"state" enum:"current,stale,missing"`
	Records   int64     `json:"records"`
	Packages  int64     `json:"packages"`
	Bytes     int64     `json:"bytes"`
	FetchedAt time.Time `json:"fetched_at,omitzero"`
	// Newest is when the record that changed last did so. It gives away an old export that was fetched lately.
	Newest time.Time `json:"newest,omitzero"`
	// Source is where it was downloaded from, and empty for an import.
	Source string `json:"source,omitempty"`
}

// NewestDate is the day of Newest, or a dash for an export whose records do not say.
func (e Ecosystem) NewestDate() string {
	if e.Newest.IsZero() {
		return "-"
	}
	return e.Newest.UTC().Format(time.DateOnly)
}

// Status returns the generations in use and the latest jobs.
func (s *Service) Status(ctx context.Context, actor auth.Actor) (Status, error) {
	if err := actor.RequireAdmin(); err != nil {
		return Status{}, err
	}
	// Jobs first: the generation of one that has completed is then always shown with it.
	queries := db.New(s.Pool)
	jobs, err := queries.AdvisoryJobs(ctx, recentJobs)
	if err != nil {
		return Status{}, err
	}
	active, previous, err := inUse(ctx, queries)
	status := Status{Active: active.describe(), Previous: previous.describe(), Jobs: make([]Job, len(jobs))}
	for i, row := range jobs {
		status.Jobs[i] = describeJob(row)
	}
	for _, name := range osv.Ecosystems() {
		if e := active.ecosystem(name); e.State != Missing || !osv.OnDemand(name) {
			status.Ecosystems = append(status.Ecosystems, e)
		}
	}
	for _, name := range threatLists {
		if list := active.ecosystem(name); list.State != Missing {
			status.Threats = append(status.Threats, list)
		}
	}
	if err == nil {
		status.Watching, err = watching(ctx, queries)
	}
	return status, err
}

func (g generation) describe() *Generation {
	if len(g) == 0 {
		return nil
	}
	first := g[0].AdvisoryGeneration
	described := &Generation{ID: first.ID, Origin: first.Origin, CreatedBy: first.CreatedBy, CreatedAt: first.CreatedAt, FetchedAt: g[0].AdvisoryMember.FetchedAt}
	for _, row := range g {
		described.Records += int64(row.AdvisoryPack.Records)
		described.Bytes += row.AdvisoryPack.Size
		if fetched := row.AdvisoryMember.FetchedAt; fetched.Before(described.FetchedAt) {
			described.FetchedAt = fetched
		}
	}
	return described
}

func (g generation) ecosystem(name string) Ecosystem {
	row, found := g.find(name)
	pack, member := row.AdvisoryPack, row.AdvisoryMember
	described := Ecosystem{
		Name: name, State: Current, Records: int64(pack.Records), Packages: int64(pack.Packages), Bytes: pack.Size,
		FetchedAt: member.FetchedAt, Newest: pack.Newest, Source: member.Source,
	}
	if !found {
		described.State = Missing
	} else if time.Since(member.FetchedAt) > osv.MaxAge {
		described.State = Stale
	}
	return described
}
