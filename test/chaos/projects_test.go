package chaos

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"vaglio/test/harness"
)

type project struct {
	name                      string
	autoReapply, allowReapply bool
}

var lastingProjects = []project{{name: "alpha", autoReapply: true}, {name: "beta", allowReapply: true}, {name: "gamma"}}

// projects says where clients work, and is guarded by the world's mutex.
type projects struct {
	// passing is deleted and replaced every so often, and doomed lists those whose deletion has been tried.
	passing project
	doomed  []string
	// resting gets no new requests, so that an audit finds a moment in which nothing changes there.
	resting string
}

func (w *world) createProjects() {
	random := rand.New(rand.NewPCG(0, 0))
	w.passing, w.doomed = project{name: "passing-0", autoReapply: true}, []string{}
	for _, p := range append(slices.Clone(lastingProjects), w.passing) {
		w.must(w.createProject(random, p))
	}
}

// createProject takes a conflict to mean that an earlier try got through.
func (w *world) createProject(random *rand.Rand, p project) error {
	for _, send := range []func(harness.Client) error{
		func(client harness.Client) error { return client.CreateProject(p.name) },
		func(client harness.Client) error {
			return client.Call(http.MethodPatch, "/projects/"+p.name, object{"expected_revision": 1, "auto_reapply": p.autoReapply, "allow_reapply": p.allowReapply}, nil)
		},
	} {
		if err := w.insist(random, send); err != nil && !hasStatus(err, http.StatusConflict) {
			return err
		}
	}
	return nil
}

func (w *world) anyProject(random *rand.Rand) project {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return pick(random, slices.DeleteFunc(append(slices.Clone(lastingProjects), w.passing), func(p project) bool { return p.name == w.resting })...)
}

func (w *world) isDoomed(name string) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.Contains(w.doomed, name)
}

// replaceProject deletes the passing project: at first while clients still use it, and then until its jobs let that happen.
func (w *world) replaceProject(random *rand.Rand) {
	w.mutex.Lock()
	name := w.passing.name
	w.doomed = append(w.doomed, name)
	next := project{name: fmt.Sprint("passing-", len(w.doomed)), autoReapply: true}
	w.mutex.Unlock()
	if err := w.createProject(random, next); err != nil {
		w.t.Errorf("create %s: %v", next.name, err)
		return
	}
	isGone := func() bool {
		var current struct{ Revision int64 }
		if err := w.get(random, "/projects/"+name, &current); err != nil {
			return hasStatus(err, http.StatusNotFound)
		}
		err := w.client(random).Call(http.MethodDelete, "/projects/"+name, object{"expected_revision": current.Revision, "reason": "Finished."}, nil)
		pause(random, 200*time.Millisecond)
		return w.asked(projectDeletion, name, w.understood(err)) == confirmed
	}
	gone := isGone()
	w.mutex.Lock()
	w.passing = next
	w.mutex.Unlock()
	if !gone {
		harness.Eventually(isGone)
	}
}
