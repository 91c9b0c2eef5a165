package chaos

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/project"
	"vaglio/test/harness"
)

// outcome is what a client knows of its request.
type outcome int

const (
	unknown outcome = iota
	confirmed
	refused
)

// records are what the clients asked and were told, guarded by the world's mutex.
type records struct {
	submissions []submission
	decisions   []decision
	saves       []save
	// cancels is the most that is known of any request to cancel a job.
	cancels map[int64]outcome
}

type submission struct {
	input
	key       string
	scan, job int64
}

type save struct {
	project  string
	expected int64
	policy   gate.Policy
}

func outcomeOf(err error) outcome {
	if problem, ok := errors.AsType[*harness.Problem](err); ok && problem.Status < http.StatusInternalServerError {
		return refused
	} else if err != nil {
		return unknown
	}
	return confirmed
}

// client talks to any web process that is up.
func (w *world) client(random *rand.Rand) (client harness.Client) {
	harness.Eventually(func() bool {
		client = harness.Client{URL: w.webs[random.IntN(len(w.webs))].address(), Token: w.token}
		return client.URL != ""
	})
	return client
}

// startClients returns a function that ends them. Each finishes what it has begun.
func (w *world) startClients(seed uint64) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var clients sync.WaitGroup
	w.cancels = map[int64]outcome{}
	for i, c := range []struct {
		act    func(*rand.Rand)
		number int
		pause  time.Duration
	}{
		{w.submit, 4, 700 * time.Millisecond},
		{w.review, 3, 200 * time.Millisecond},
		{w.savePolicy, 2, time.Second},
		{w.cancel, 1, time.Second},
		{w.auditLatest, 1, 500 * time.Millisecond},
	} {
		for n := range c.number {
			random := rand.New(rand.NewPCG(seed, uint64(1+100*i+n)))
			clients.Go(func() {
				for ; ctx.Err() == nil; pause(random, c.pause) {
					c.act(random)
				}
			})
		}
	}
	return func() {
		cancel()
		clients.Wait()
	}
}

// submit repeats one submission under its key until it is accepted, sometimes twice at once.
func (w *world) submit(random *rand.Rand) {
	in, content := inventInput(random)
	key, name := fmt.Sprint(random.Uint64()), projects[random.IntN(len(projects))]
	parameters := "format=" + in.format + "&branch=" + []string{"main", "feature", ""}[random.IntN(3)]
	send := func(random *rand.Rand, content []byte) (accepted apitype.Scan, err error) {
		harness.Eventually(func() bool {
			accepted, err = w.client(random).Submit(name, parameters, bytes.NewReader(content), "Idempotency-Key", key)
			if outcomeOf(err) == unknown {
				w.count("submissions repeated after an error", 1)
				pause(random, 200*time.Millisecond)
			}
			return outcomeOf(err) != unknown
		})
		return accepted, err
	}
	twin := make(chan int64, 1)
	if random.IntN(10) == 0 {
		go func(random *rand.Rand) {
			accepted, _ := send(random, content)
			twin <- accepted.ID
		}(rand.New(rand.NewPCG(random.Uint64(), 0)))
	} else {
		close(twin)
	}
	accepted, err := send(random, content)
	if other, raced := <-twin; err != nil || raced && other != accepted.ID {
		w.violate(endsOnce, "the key %s gave scan %d (%v), and %d to a racing repeat", key, accepted.ID, err, other)
		return
	}
	w.mutex.Lock()
	w.submissions = append(w.submissions, submission{in, key, accepted.ID, accepted.JobID})
	w.counts["scans"]++
	w.mutex.Unlock()
	if random.IntN(20) == 0 {
		_, err := send(random, append(content, ' '))
		if problem, ok := errors.AsType[*harness.Problem](err); !ok || problem.Code != "idempotency_conflict" {
			w.violate(endsOnce, "another file under the key %s gave: %v", key, err)
		}
	}
	if random.IntN(12) == 0 {
		pause(random, 50*time.Millisecond)
		w.cancelJob(random, accepted.JobID)
	}
	// Waiting a little keeps the queue from growing without end on a slow machine.
	_ = w.client(random).Call(http.MethodGet, fmt.Sprintf("/scans/%d?wait=2", accepted.ID), nil, nil)
}

// recent returns one of the latest submissions, so that clients collide.
func (w *world) recent(random *rand.Rand, among int) (submission, bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(w.submissions) == 0 {
		return submission{}, false
	}
	return w.submissions[len(w.submissions)-1-random.IntN(min(among, len(w.submissions)))], true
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

func (w *world) savePolicy(random *rand.Rand) {
	name := projects[random.IntN(len(projects))]
	var current project.Project
	if w.client(random).Call(http.MethodGet, "/projects/"+name, nil, &current) != nil {
		return
	}
	policy := gate.DefaultPolicy()
	policy.Off, policy.FailOnSecrets, policy.OnlyNew = random.IntN(12) == 0, random.IntN(2) == 0, random.IntN(2) == 0
	policy.Most["critical"], policy.Most["high"] = random.IntN(3), random.IntN(40)
	if random.IntN(8) == 0 {
		policy.RequiredScanners = []string{[]string{tool, "absent"}[random.IntN(2)]}
	}
	err := w.client(random).Call(http.MethodPatch, "/projects/"+name, map[string]any{"expected_revision": current.Revision, "policy": policy}, nil)
	if w.understood(err) == confirmed {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.saves = append(w.saves, save{name, current.Revision, policy})
	}
}

// understood is outcomeOf for a request that only a conflict may refuse.
func (w *world) understood(err error) outcome {
	if problem, ok := errors.AsType[*harness.Problem](err); ok && outcomeOf(err) == refused && problem.Status != http.StatusConflict {
		w.t.Errorf("a client's request was refused: %v", err)
	}
	return outcomeOf(err)
}
