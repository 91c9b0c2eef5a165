package chaos

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"reflect"
	"slices"
	"time"

	"vaglio/test/harness"
)

// projectState is a project's evidence at one moment.
type projectState struct {
	Policy policy
	// Version changes with everything that a gate or an alert rests on.
	Version           string
	Releases, Watched []string
	// TakenBack lists the decisions that were undone and the rules that were removed.
	TakenBack []int64
}

func (w *world) stateOf(name string) (projectState, error) {
	rows, err := query[projectState](w, `SELECT policy,
			revision || ' ' || (SELECT count(*) FROM history.retirements WHERE project_id = projects.id) || ' ' ||
				(SELECT md5(coalesce(string_agg(format('%s %s %s', id, status, findings_revision), ',' ORDER BY id), '')) FROM scans WHERE project_id = projects.id),
			ARRAY(SELECT name FROM releases WHERE project_id = projects.id ORDER BY created_at),
			ARRAY(SELECT name FROM releases WHERE project_id = projects.id AND retired_at IS NULL ORDER BY name),
			ARRAY(SELECT id FROM original_decisions WHERE project_id = projects.id AND undone_at IS NOT NULL ORDER BY id)
		FROM projects WHERE name = $1`, name)
	if len(rows) == 0 {
		return projectState{}, fmt.Errorf("no project %s: %w", name, err)
	}
	return rows[0], err
}

// answers are what the API says of a project.
type answers struct {
	gates  map[ref]gateAnswer
	alerts []alertAnswer
}

type gateAnswer struct {
	Outcome string
	Counts  counts
}

type alertAnswer struct {
	alert
	Rule, Path, Message string
	Line                int
}

func (w *world) ask(random *rand.Rand, name string, refs []ref) (answers, error) {
	said := answers{gates: map[ref]gateAnswer{}}
	for _, r := range refs {
		subject := "branch=" + r.branch
		if r.release != "" {
			subject = "release=" + r.release
		}
		var gate gateAnswer
		if err := w.get(random, "/projects/"+name+"/gate?"+subject, &gate); err != nil {
			return said, err
		}
		said.gates[r] = gate
	}
	for cursor := ""; ; {
		var page struct {
			Items []alertAnswer
			Next  string `json:"next_cursor"`
		}
		err := w.get(random, "/alerts?limit=1000&project="+name+cursor, &page)
		if said.alerts, cursor = append(said.alerts, page.Items...), "&cursor="+url.QueryEscape(page.Next); err != nil || page.Next == "" {
			return said, err
		}
	}
}

// auditProject compares a project's gates and alerts with a recount. It reports false if the project changed meanwhile.
func (w *world) auditProject(random *rand.Rand, name string) bool {
	before, err := w.stateOf(name)
	if err != nil {
		return false
	}
	unchanged := func() bool {
		after, err := w.stateOf(name)
		return err == nil && reflect.DeepEqual(before, after)
	}
	if time.Sleep(50 * time.Millisecond); !unchanged() {
		return false
	}
	watchedRefs := watchedRefsOf(before)
	refs := append(slices.Clone(watchedRefs), ref{branch: otherBranches[0]}, ref{branch: otherBranches[1]})
	if len(before.Releases) > 0 {
		refs = append(refs, ref{release: pick(random, before.Releases...)})
	}
	asked := time.Now()
	said, err := w.ask(random, name, refs)
	if err != nil {
		return false
	}
	standings, err := w.standings(asked, name, refs)
	if err != nil || !unchanged() {
		return false
	}
	for _, st := range standings {
		w.compareGate(name, st, before, said.gates[st.ref])
	}
	w.compareAlerts(name, standings[:len(watchedRefs)], said.alerts)
	return true
}

func watchedRefsOf(state projectState) []ref {
	refs := []ref{{branch: defaultBranch}}
	for _, release := range state.Watched {
		refs = append(refs, ref{release: release})
	}
	return refs
}

// standings returns those of a project, with their evidence.
func (w *world) standings(moment time.Time, name string, refs []ref) (standings []standing, err error) {
	scans, err := w.readScans("WHERE named.name = $1", name)
	if err != nil {
		return nil, err
	}
	needed := map[*scan]bool{}
	for _, r := range refs {
		st := standingAt(moment, r, scans)
		for _, s := range st.scans() {
			needed[s] = true
		}
		standings = append(standings, st)
	}
	return standings, w.readEvidence(slices.Collect(maps.Keys(needed)))
}

func (w *world) compareGate(name string, st standing, state projectState, said gateAnswer) {
	if counted, outcomes := st.gate(state.Policy); !counted.equals(said.Counts) || !slices.Contains(outcomes, said.Outcome) {
		w.violate(gatesTrue, "at %s the gate of %+v in %s is %+v, and should be %s with %+v under %+v; there stand %s",
			st.moment.Format(clock), st.ref, name, said, outcomes, counted, state.Policy, describeScans(st.scans()))
	}
	w.count("gates of branches and releases recounted: "+said.Outcome, 1)
	for _, f := range st.findings() {
		if !f.counts() && slices.Contains(state.TakenBack, f.copyOf) {
			w.violate(takenBack, "finding %d stands for %+v in %s with a copy of decision %d", f.id, st.ref, name, f.copyOf)
		}
	}
}

func (w *world) compareAlerts(name string, standings []standing, said []alertAnswer) {
	want := alertsOf(standings)
	w.count("alerts recounted", len(want))
	where := fmt.Sprintf("at %s in %s, where the default branch has %s", standings[0].moment.Format(clock), name, describeScans(standings[0].scans()))
	for _, got := range said {
		key := problem(got.Rule, got.Path, got.Line)
		if !reflect.DeepEqual(got.alert, want[key]) || got.Message == "" {
			w.violate(alertsTrue, "the alert %+v should be %+v %s", got, want[key], where)
		}
		delete(want, key)
	}
	for key, a := range want {
		w.violate(alertsTrue, "there is no alert %+v for %s %s", a, key, where)
	}
}

// auditOneProject keeps the clients away from a project for as long as an audit needs. Its jobs and the faults go on.
func (w *world) auditOneProject(random *rand.Rand) {
	rest := func(name string) {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.resting = name
	}
	name := w.anyProject(random).name
	rest(name)
	defer rest("")
	for began := time.Now(); time.Since(began) < 5*time.Second; pause(random, 100*time.Millisecond) {
		if w.auditProject(random, name) {
			w.count("audits of projects during the run", 1)
			return
		}
	}
}

func (w *world) checkProjects() {
	random := rand.New(rand.NewPCG(0, 0))
	for _, p := range append(slices.Clone(lastingProjects), w.passing) {
		if !harness.Eventually(func() bool { return w.auditProject(random, p.name) }) {
			w.violate(gatesTrue, "the gates and alerts of %s cannot be read, or never stop changing", p.name)
		}
	}
	// A problem that comes back reopens its alert.
	w.forbid(alertsTrue, `SELECT format('the alerts %s are one problem', array_agg(alerts.id)) FROM alerts LEFT JOIN findings ON findings.id = row_id
		WHERE coalesce(findings.line, alerts.line) > 0 OR package <> ''
		GROUP BY project_id, alerts.rule, alerts.path, coalesce(findings.line, alerts.line) HAVING count(*) > 1`)
}

// checkWatching waits until the SBOMs that are watched have the findings of the active advisories.
func (w *world) checkWatching() {
	var behind []*scan
	caughtUp := harness.Eventually(func() bool {
		behind = w.sbomsBehind()
		time.Sleep(100 * time.Millisecond)
		return len(behind) == 0
	})
	// A comparison that failed is tried again only after ten minutes.
	if !caughtUp && !w.exists(`SELECT FROM jobs WHERE status = 'failed' AND id = (SELECT max(id) FROM jobs WHERE kind = 'watch')`) {
		w.violate(watched, "no recheck came for %s", describeScans(behind))
	}
}

func (w *world) sbomsBehind() (behind []*scan) {
	active, err := query[struct{ ID int64 }](w, `SELECT id FROM advisory_generations WHERE role = 'active'`)
	w.must(err)
	edition := w.editions()[active[0].ID]
	for _, p := range append(slices.Clone(lastingProjects), w.passing) {
		state, err := w.stateOf(p.name)
		w.must(err)
		standings, err := w.standings(time.Now(), p.name, watchedRefsOf(state))
		w.must(err)
		for _, st := range standings {
			for _, part := range st.parts {
				s := part.scans[0]
				if part.Scanner != matcher || slices.Equal(s.matches(), matchesOf(edition, s.publication.Components)) {
					continue
				}
				// A recheck that failed waits as long.
				if !w.exists(`SELECT FROM scans WHERE rechecks <> 0 AND rechecks IN ($1, $2) AND status = 'failed'`, s.ID, s.Rechecks) {
					behind = append(behind, s)
				}
			}
		}
	}
	return behind
}
