package chaos

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/test/harness"
)

const defaultBranch = "main"

var otherBranches = []string{"feature", "repair"}

type submission struct {
	input
	key, project string
	scan, job    int64
	// reapplies says that earlier decisions are to carry over before the verdict.
	reapplies bool
}

// submit sends one scan. Waiting a little for its end keeps the queue from growing without end on a slow machine.
func (w *world) submit(random *rand.Rand) {
	owner, branch := w.anyProject(random), pick(random, defaultBranch, defaultBranch, defaultBranch, otherBranches[0], otherBranches[0], otherBranches[1], "")
	if random.IntN(30) == 0 {
		branch = fmt.Sprint("merged-", random.IntN(100)) // It soon falls silent, and retention takes it for dead.
	}
	in, content := inventInput(random, branch)
	s := submission{input: in, key: fmt.Sprint(random.Uint64()), project: owner.name, reapplies: owner.autoReapply}
	parameters := url.Values{"format": {in.format}, "target": {in.target}, "branch": {branch}}
	if random.IntN(12) == 0 && (branch == defaultBranch || branch == "") {
		parameters.Set("release", fmt.Sprint("v", w.counted("scans")/200))
	}
	if owner.allowReapply && random.IntN(2) == 0 {
		parameters.Set("reapply", "true")
		s.reapplies = true
	}
	w.mutex.Lock()
	w.unanswered[s.key] = true
	w.mutex.Unlock()

	err := w.send(random, &s, parameters.Encode(), content)
	stray := hasStatus(err, http.StatusNotFound) && w.isDoomed(s.project)
	if err != nil && !stray {
		w.violate(endsOnce, "the key %s gave: %v", s.key, err)
	}
	w.mutex.Lock()
	if delete(w.unanswered, s.key); err != nil {
		w.strays = append(w.strays, s.key)
		w.mutex.Unlock()
		return
	}
	w.submissions = append(w.submissions, s)
	w.counts["scans"]++
	w.mutex.Unlock()

	if random.IntN(20) == 0 {
		pause(random, 50*time.Millisecond)
		w.cancelJob(random, s.job)
	}
	_ = w.get(random, fmt.Sprintf("/scans/%d?wait=1", s.scan), nil)
}

// send repeats the submission under its key until it is accepted, sometimes twice at once, and fills in its ids.
func (w *world) send(random *rand.Rand, s *submission, parameters string, content []byte) error {
	type answer struct {
		apitype.Scan
		err error
	}
	project, key := s.project, s.key
	upload := func(random *rand.Rand, content []byte) (a answer) {
		a.err = w.insist(random, func(client harness.Client) (err error) {
			a.Scan, err = client.Submit(project, parameters, bytes.NewReader(content), "Idempotency-Key", key)
			return err
		})
		return a
	}
	twin := make(chan answer, 1)
	if random.IntN(10) == 0 {
		go func(random *rand.Rand) { twin <- upload(random, content) }(rand.New(rand.NewPCG(random.Uint64(), 0)))
	} else {
		close(twin)
	}
	accepted := upload(random, content)
	other, raced := <-twin
	if err := errors.Join(accepted.err, other.err); err != nil {
		return err
	} else if raced && other.ID != accepted.ID {
		return fmt.Errorf("scan %d, and %d to a racing repeat", accepted.ID, other.ID)
	}
	if random.IntN(20) == 0 {
		err := upload(random, append(content, ' ')).err
		if problem, ok := errors.AsType[*harness.Problem](err); !ok || problem.Code != "idempotency_conflict" {
			return errors.Join(errors.New("no conflict for another file"), err)
		}
	}
	s.scan, s.job = accepted.ID, accepted.JobID
	return nil
}

// recent returns one of the latest submissions, so that clients collide. It leaves the resting project alone.
func (w *world) recent(random *rand.Rand, among int) (submission, bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(w.submissions) == 0 {
		return submission{}, false
	}
	s := w.submissions[len(w.submissions)-1-random.IntN(min(among, len(w.submissions)))]
	return s, s.project != w.resting
}

func (w *world) cancel(random *rand.Rand) {
	if s, ok := w.recent(random, 20); ok {
		w.cancelJob(random, s.job)
	}
}

func (w *world) cancelJob(random *rand.Rand, job int64) {
	result := outcomeOf(w.client(random).Call(http.MethodPost, fmt.Sprintf("/jobs/%d/cancel", job), nil, nil))
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if result != refused && w.cancels[job] != confirmed {
		w.cancels[job] = result
	}
}
