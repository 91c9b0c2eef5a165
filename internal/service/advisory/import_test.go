package advisory_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/iotest"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/advisory"
	"vaglio/internal/service/auth"
	"vaglio/internal/testkit/mirror"
	"vaglio/internal/testkit/osvtest"
)

func TestAnImportReplacesOnlyTheEcosystemsThatItHas(t *testing.T) {
	w := newWorld(t)
	w.completes(must(w.Advisories.ImportPath(t.Context(), operator, osvtest.Folder(t, mirror.Django, mirror.Lodash), advisory.Options{})))
	w.age(time.Hour)
	before := time.Now()
	w.equal("changed", w.completes(must(w.Advisories.ImportPath(t.Context(), operator, osvtest.File(t, mirror.Django, secondDjango(), mirror.Gin), advisory.Options{}))).Changed, "[Go PyPI]")
	w.scanned("completed", 4, "pypi/django", "npm/lodash", "golang/example.org/gin")
	ecosystems := w.status().Ecosystems
	w.equal("Go and npm count as just fetched", []bool{ecosystems[0].FetchedAt.After(before), ecosystems[1].FetchedAt.After(before)}, "[true false]")
	w.equal("records", w.status().Active.Records, 4)
	w.equal("uploads kept", w.Count("SELECT count(*) FROM blobs WHERE id NOT IN (SELECT blob_id FROM advisory_packs UNION SELECT blob_id FROM artifacts)"), 0)

	// A stray record in one ecosystem's folder is not another's whole data.
	stray, folder := mirror.Lodash, osvtest.Folder(t, mirror.Django)
	stray.Package = "other"
	thirdDjango := mirror.Django
	thirdDjango.ID = "TEST-PY-3"
	must(0, os.WriteFile(filepath.Join(folder, "PyPI", "all.zip"), osvtest.Zip(t, mirror.Django, thirdDjango, stray), 0o600))
	w.equal("changed", w.completes(must(w.Advisories.ImportPath(t.Context(), operator, folder, advisory.Options{}))).Changed, "[PyPI]")
	w.scanned("completed", 1, "npm/lodash")
}

func TestABadImportChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.importZip(mirror.Django)
	same := w.unchanged()
	folder := osvtest.Folder(t, mirror.Gin, secondDjango())
	must(0, os.Truncate(filepath.Join(folder, "PyPI", "all.zip"), 100))
	w.fails(must(w.Advisories.ImportPath(t.Context(), operator, folder, advisory.Options{})), fault.AdvisoryInvalid, "PyPI/all.zip")
	w.fails(w.askImport(nil), fault.AdvisoryInvalid, "not a whole zip")
	w.equal("audited", w.Count("SELECT count(*) FROM audit_events WHERE action = 'advisories.fail'"), 2)

	w.Advisories.MaxUpload = 3 << 20
	zeros := func(n int) io.Reader { return bytes.NewReader(make([]byte, n)) }
	for code, exports := range map[fault.Code][]advisory.Export{
		fault.UploadTooLarge:   {{Content: zeros(3<<20 + 1)}, {Content: iotest.ErrReader(io.ErrClosedPipe), Size: 3<<20 + 1}},
		fault.UploadIncomplete: {{Content: io.MultiReader(zeros(99), iotest.ErrReader(io.ErrUnexpectedEOF))}},
	} {
		for _, export := range exports {
			_, err := w.Advisories.Import(t.Context(), operator, advisory.Options{}, export)
			w.equal("refusal", fault.From(err).Code, code)
		}
	}
	_, err := w.Advisories.ImportPath(t.Context(), operator, t.TempDir(), advisory.Options{})
	w.equal("an empty folder", fault.From(err).Code, fault.AdvisoryInvalid)
	same()
}

func TestARepeatedImportIsOneJob(t *testing.T) {
	w := newWorld(t)
	send := func(a osvtest.Advisory) (advisory.Job, error) {
		return w.Advisories.Import(t.Context(), operator, advisory.Options{Key: "key"}, advisory.Export{Content: bytes.NewReader(osvtest.Zip(t, a))})
	}
	first := must(send(mirror.Django))
	w.completes(first)
	same := w.unchanged()
	w.equal("the repeat's job", must(send(mirror.Django)).ID, first.ID)
	_, err := send(mirror.Gin)
	w.equal("another file", fault.From(err).Code, fault.IdempotencyConflict)
	same()
}

func TestAnImportDuringAnUpdateLosesNeither(t *testing.T) {
	w := newWorld(t)
	halfWay, release := w.mirror.Hold(mirror.Django)
	update := w.askUpdate()
	<-halfWay
	w.importZip(mirror.Lodash)
	release()
	w.completes(update)
	w.scanned("completed", 3, "pypi/django", "npm/lodash", "golang/example.org/gin")
}

func TestAdvisoryDataIsForAdmins(t *testing.T) {
	w := newWorld(t)
	maintainer, s := auth.Member("maintainer", map[int64]auth.Role{1: auth.Maintainer}), w.Advisories
	refused := func(_ any, err error) { w.equal("code", fault.From(err).Code, fault.Forbidden) }
	refused(s.Status(t.Context(), maintainer))
	refused(s.Job(t.Context(), maintainer, 1))
	refused(s.Update(t.Context(), maintainer, advisory.Options{}))
	refused(s.Import(t.Context(), maintainer, advisory.Options{}))
	refused(s.Rollback(t.Context(), maintainer, 0))
}
