package advisory

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"vaglio/internal/model/fault"
	"vaglio/internal/queue/job"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/store/db"
)

// How a generation came about.
const (
	OriginUpdate = "update"
	OriginImport = "import"
)

// The stages of a job. The first three repeat for each export, and the last cannot be cancelled.
const (
	StageFetching   = "fetching"
	StageIndexing   = "indexing"
	StageStoring    = "storing"
	StageActivating = "activating"
)

type payload struct {
	Origin string `json:"origin"`
	// Scheduled says that nobody asked for the update.
	Scheduled bool `json:"scheduled,omitzero"`
	// Exports is the number of files in an import.
	Exports int `json:"exports,omitzero"`
	// Only is the one ecosystem to download, for a scan that is waiting for it.
	Only string `json:"only,omitempty"`
	// Confirm is the Confirmation of the Regression that the admin accepts.
	Confirm string `json:"confirm,omitempty"`
}

// Progress is how far a job has come, and in the end what it did.
type Progress struct {
	// Ecosystem is that of the export at hand, which is number Export of Exports.
	Ecosystem string `json:"ecosystem,omitempty"`
	Export    int    `json:"export"`
	Exports   int    `json:"exports"`
	// Done and Total are bytes while fetching and records while indexing. Total is 0 when unknown.
	Done  int64 `json:"done"`
	Total int64 `json:"total"`
	// Lacking lists the ecosystems for which the base has no export.
	Lacking []string `json:"lacking,omitempty"`
	// Failed lists the ecosystems whose first download failed, and Cause is that of the first of them.
	Failed []string `json:"failed,omitempty"`
	Cause  string   `json:"cause,omitempty"`
	// Generation is the one that the job activated, and Changed its ecosystems whose data is new.
	Generation int64    `json:"generation,omitzero"`
	Changed    []string `json:"changed,omitempty"`
	// Regression is why the data was refused, or for a completed job what the admin confirmed.
	Regression *Regression `json:"regression,omitempty"`
}

// Builder is one worker's means of doing updates and imports.
type Builder struct {
	Queries   *db.Queries
	Source    Source
	JobLimits job.Limits
	// Scratch is a folder that this worker alone uses.
	Scratch string
}

// Kind returns the jobs. With two slots, an import need not wait for a slow download.
func (b *Builder) Kind() job.Kind {
	return job.Kind{Name: Kind, Slots: 2, Run: b.run, Finish: b.finish}
}

// build is one claim's view of one job.
type build struct {
	*Builder
	lease    *job.Lease
	payload  payload
	dir      string
	progress Progress
}

func (b *Builder) run(ctx context.Context, lease *job.Lease) (err error) {
	work := &build{Builder: b, lease: lease}
	if err := lease.Payload(&work.payload); err != nil {
		return err
	}
	if err := errors.Join(work.checkOffline(), os.MkdirAll(b.Scratch, 0o700)); err != nil {
		return err
	}
	if work.dir, err = os.MkdirTemp(b.Scratch, "job-"); err != nil {
		return err
	}
	defer os.RemoveAll(work.dir)
	if err := lease.Advance(ctx, job.Step{Stage: StageFetching}); err != nil {
		return err
	}
	if work.payload.Origin == OriginImport {
		err = work.importAll(ctx)
	} else {
		err = work.downloadAll(ctx)
	}
	if err != nil {
		return err
	}
	work.show(StageStoring, 0, 0)
	return lease.Advance(ctx, job.Step{Stage: StageActivating, Protected: true})
}

func (w *build) show(stage string, done, total int64) {
	w.progress.Done, w.progress.Total = done, total
	w.lease.Report(stage, w.progress)
}

func (w *build) begin(ecosystem string) {
	w.progress.Ecosystem = ecosystem
	w.progress.Export++
	w.show(StageFetching, 0, 0)
}

// take adds an export to the job's generation. One that is said to be an ecosystem's gives
// only that one's pack, so that a stray record cannot replace another ecosystem's data.
func (w *build) take(ctx context.Context, content io.Reader, size int64, from db.AdvisoryMember) error {
	dir := filepath.Join(w.dir, "export", from.Ecosystem)
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "all.zip")
	if from.Ecosystem == "" {
		path = filepath.Join(dir, "The file") // Messages name it.
	}
	if err := w.save(path, content, size); err != nil {
		return err
	}
	w.show(StageIndexing, 0, 0)
	packs, err := w.index(ctx, path, dir)
	if err != nil {
		return err
	}
	if from.Ecosystem != "" {
		if packs = slices.DeleteFunc(packs, func(pack osv.Pack) bool { return pack.Ecosystem != from.Ecosystem }); len(packs) == 0 {
			return fault.AdvisoryInvalid.New("%s/all.zip holds no advisories for %[1]s.", from.Ecosystem)
		}
	}
	w.show(StageStoring, 0, 0)
	for _, pack := range packs {
		if err := w.store(ctx, pack, from); err != nil {
			return err
		}
	}
	return nil
}

func (w *build) index(ctx context.Context, path, dir string) ([]osv.Pack, error) {
	if list, isList, err := osv.BuildThreats(path, dir); isList || err != nil {
		return []osv.Pack{list}, err
	}
	return osv.Build(ctx, []string{path}, dir, func(done, total int) { w.show(StageIndexing, int64(done), int64(total)) })
}

func (w *build) save(path string, content io.Reader, size int64) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, &meter{from: content, tell: func(read int64, err error) error {
		w.show(StageFetching, read, max(size, 0))
		return err
	}})
	return errors.Join(err, file.Close())
}

// meter tells how much has been read after each read, and returns the error that it is told.
type meter struct {
	from io.Reader
	read int64
	tell func(read int64, err error) error
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.from.Read(p)
	m.read += int64(n)
	return n, m.tell(m.read, err)
}
