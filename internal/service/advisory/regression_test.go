package advisory_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/advisory"
	"vaglio/internal/testkit/mirror"
	"vaglio/internal/testkit/osvtest"
)

// djangoAdvisories returns that many records, modified in that year.
func djangoAdvisories(count, year int) (advisories []osvtest.Advisory) {
	for i := range count {
		a := mirror.Django
		a.ID, a.Modified = fmt.Sprint("TEST-", i), time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)
		advisories = append(advisories, a)
	}
	return advisories
}

func (w world) confirmImport(code string, advisories []osvtest.Advisory) advisory.Job {
	return must(w.Advisories.Import(w.Context(), operator, advisory.Options{Confirm: code}, advisory.Export{Content: bytes.NewReader(osvtest.Zip(w, advisories...))}))
}

func TestOlderOrMuchSmallerDataNeedsAConfirmationOfExactlyThat(t *testing.T) {
	w := newWorld(t)
	w.importZip(djangoAdvisories(20, 2024)...)
	same := w.unchanged()
	older, smaller := djangoAdvisories(20, 2021), djangoAdvisories(3, 2025)
	w.fails(w.confirmImport("", older), fault.AdvisoryRegression, "PyPI would go back in time, from a newest record of 2024-01-01")
	code := w.fails(w.confirmImport("", smaller), fault.AdvisoryRegression, "PyPI would shrink from 20 records to 3").Progress.Regression.Confirmation
	w.fails(w.confirmImport(code, older), fault.AdvisoryRegression, "back in time")
	w.fails(w.confirmImport(code, djangoAdvisories(2, 2025)), fault.AdvisoryRegression, "to 2")
	same()
	w.scanned("completed", 20, "pypi/django")

	// A small loss needs no confirmation, and the code was not for replacing this data.
	w.importZip(djangoAdvisories(19, 2024)...)
	code = w.fails(w.confirmImport(code, smaller), fault.AdvisoryRegression, "from 19").Progress.Regression.Confirmation
	w.completes(w.confirmImport(code, smaller))
	w.scanned("completed", 3, "pypi/django")
	w.equal("audited", w.Count("SELECT count(*) FROM audit_events WHERE detail LIKE '%Confirmed by the admin: PyPI would shrink from 19 records to 3.'"), 1)
}

func TestAMirrorThatFallsBehindIsRefused(t *testing.T) {
	w := newWorld(t)
	w.update()
	w.mirror.Export(djangoAdvisories(1, 2021)...)
	same := w.unchanged()
	refused := w.fails(w.askUpdate(), fault.AdvisoryRegression, "repeat the update with --confirm")
	same()
	confirmed := must(w.Advisories.Update(w.Context(), operator, advisory.Options{Confirm: refused.Progress.Regression.Confirmation}))
	w.equal("changed", w.completes(confirmed).Changed, "[PyPI]")
}

func TestARecordFromTheFutureBlocksNoLaterData(t *testing.T) {
	w := newWorld(t)
	w.importZip(djangoAdvisories(1, 2999)...)
	w.age(time.Hour)
	corrected := mirror.Django
	corrected.Modified = time.Now()
	w.importZip(corrected)
}
