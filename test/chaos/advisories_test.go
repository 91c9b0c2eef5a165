package chaos

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"vaglio/internal/testkit/osvtest"
	"vaglio/test/harness"
)

const (
	packages = 6
	// matcher is the engine that compares an SBOM with the advisories.
	matcher = "dependencies"
)

var vectors = []string{osvtest.Critical, osvtest.High, osvtest.Medium, osvtest.Low}

// advisoriesOf invents the nth edition of the advisory data. Each withdraws, restores or rates anew a few advisories.
func advisoriesOf(edition int) (advisories []osvtest.Advisory) {
	for i := range 8 {
		advisories = append(advisories, osvtest.Advisory{
			ID: fmt.Sprintf("TEST-2026-%04d", i), Ecosystem: "npm", Package: fmt.Sprint("part", i%packages), Fixed: "2.0.0",
			Vector: vectors[(edition+3*i)/7%len(vectors)], Withdrawn: (edition+i)%8 == 0, Modified: time.Date(2026, 1, 1, 0, edition, 0, 0, time.UTC),
		})
	}
	return advisories
}

// matchesOf lists what an edition finds in those components.
func matchesOf(edition int, components []string) (matches []string) {
	for _, a := range advisoriesOf(edition) {
		if !a.Withdrawn && slices.Contains(components, a.Package) {
			matches = append(matches, fmt.Sprint(a.ID, " ", a.Package, " ", severities[slices.Index(vectors, a.Vector)]))
		}
	}
	return matches
}

// importAdvisories sends the next edition, with its number as the key, and waits for the job's end.
func (w *world) importAdvisories(random *rand.Rand) {
	edition := w.counted("advisory imports")
	export := osvtest.Zip(w.t, advisoriesOf(edition)...)
	var job struct{ ID int64 }
	err := w.insist(random, func(client harness.Client) error {
		return client.Call(http.MethodPost, "/advisories/import", bytes.NewReader(export), &job, "Idempotency-Key", fmt.Sprint(edition))
	})
	if w.understood(err) == confirmed {
		w.await(`SELECT FROM jobs WHERE id = $1 AND finished_at IS NOT NULL`, job.ID)
		w.count("advisory imports", 1)
	}
}

// editions returns the edition of each generation of the advisory data.
func (w *world) editions() map[int64]int {
	rows, err := query[struct {
		Generation int64
		Edition    int
	}](w, `SELECT generations.id, idempotency_key::int FROM history.advisory_generations AS generations JOIN history.all_jobs AS jobs ON jobs.id = job_id`)
	w.must(err)
	editions := map[int64]int{}
	for _, row := range rows {
		editions[row.Generation] = row.Edition
	}
	return editions
}
