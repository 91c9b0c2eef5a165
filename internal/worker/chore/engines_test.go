package chore_test

import (
	"slices"
	"testing"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/queue/roster"
	"vaglio/internal/scanner/engine"
	"vaglio/internal/service/auth"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/worker/chore"
)

func TestANewProjectEndsUpWithTheEnginesThatAreReady(t *testing.T) {
	w := apptest.New(t, apptest.Options{NoWorker: true})
	announce := func(name string, engines ...engine.Status) {
		worker := roster.Worker{Name: name}
		for _, status := range engines {
			worker.Scanner.Known, worker.Scanner.Engines = append(worker.Scanner.Known, status.Name), append(worker.Scanner.Engines, status)
		}
		apptest.Check(t, roster.Announce(t.Context(), w.Queries, worker))
		apptest.Check(t, chore.DisableFailedEngines(w.App).Do(t.Context()))
	}
	expect := func(name string, external ...string) {
		t.Helper()
		found, err := w.Projects.Get(t.Context(), auth.Operator(), name)
		if want := append([]string{"secrets", "sbom"}, external...); err != nil || !slices.Equal(found.Engines, want) {
			t.Errorf("%s has %v, want %v (%v)", name, found.Engines, want, err)
		}
	}
	ready := func(name string) engine.Status { return engine.Status{Name: name, Ready: true} }
	absent := engine.Status{Name: "bearer"}

	announce("silent")
	announce("first", ready("bandit"), ready("checkov"), ready("trivy"), absent)
	w.Project("old")

	noticed := time.Now()
	inTest := func(name string) engine.Status { return engine.Status{Name: name, Testing: true, NoticedAt: noticed} }
	failed := func(name string) engine.Status {
		return engine.Status{Name: name, NoticedAt: noticed, TestedAt: time.Now()}
	}
	announce("first", inTest("bandit"), inTest("checkov"), inTest("trivy"), absent)
	early, chosen := w.Project("early"), w.Project("chosen")
	expect("early", "bandit", "checkov", "trivy")
	// Naming the default branch with the first scan is no choice of engines, but saving the settings is.
	_, err := w.TrySubmit(auth.Member("ci", map[int64]auth.Role{early.ID: auth.Maintainer}), "early", apitype.Submission{DefaultBranch: "trunk"}, apptest.SARIF())
	apptest.Check(t, err)
	_, err = w.Projects.Save(t.Context(), auth.Member("ada", map[int64]auth.Role{chosen.ID: auth.Maintainer}), "chosen", chosen.Revision, chosen.Settings)
	apptest.Check(t, err)

	announce("first", ready("bandit"), failed("checkov"), inTest("trivy"), absent)
	expect("early", "bandit", "trivy")
	announce("first", ready("bandit"), failed("checkov"), failed("trivy"), absent)
	w.Project("late")
	expect("early", "bandit")
	expect("late", "bandit")
	expect("chosen", "bandit", "checkov", "trivy")
	expect("old", "bandit", "checkov", "trivy")

	announce("second", ready("checkov"), ready("bearer"))
	expect(w.Project("shared").Name)
}
