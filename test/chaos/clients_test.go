package chaos

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"vaglio/test/harness"
)

type object = map[string]any

// outcome is what a client knows of its request.
type outcome string

const (
	unknown   outcome = "of unknown outcome"
	confirmed outcome = "confirmed"
	refused   outcome = "refused"
)

// action is a kind of request whose effect the checker finds by one name or id.
type action string

const (
	scanDeletion      action = "scan deletions"
	projectDeletion   action = "project deletions"
	releaseRetirement action = "release retirements"
	undo              action = "undos"
	ruleCreation      action = "rules"
	ruleRemoval       action = "rule removals"
)

type request struct {
	action  action
	subject string
	outcome outcome
}

// records are what the clients asked and were told, guarded by the world's mutex.
type records struct {
	submissions []submission
	// unanswered holds the keys that are being submitted, and strays those whose project was deleted meanwhile.
	unanswered map[string]bool
	strays     []string
	decisions  []decision
	reapplies  []reapply
	alertWork  []alertRequest
	requests   []request
	saves      []save
	// cancels is the most that is known of any request to cancel a job.
	cancels map[int64]outcome
}

func outcomeOf(err error) outcome {
	if problem, ok := errors.AsType[*harness.Problem](err); ok && problem.Status < http.StatusInternalServerError {
		return refused
	} else if err != nil {
		return unknown
	}
	return confirmed
}

func hasStatus(err error, status int) bool {
	problem, ok := errors.AsType[*harness.Problem](err)
	return ok && problem.Status == status
}

// understood is outcomeOf for a request that may be refused only for a conflict, or because its subject is gone.
func (w *world) understood(err error) outcome {
	if outcomeOf(err) == refused && !hasStatus(err, http.StatusConflict) && !hasStatus(err, http.StatusNotFound) {
		w.t.Errorf("a client's request was refused: %v", err)
	}
	return outcomeOf(err)
}

// remember adds to one of the records, and counts the request by its outcome.
func remember[Record any](w *world, list *[]Record, record Record, what string, result outcome) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	*list = append(*list, record)
	w.counts[what+" "+string(result)]++
}

func (w *world) asked(what action, subject string, result outcome) outcome {
	remember(w, &w.requests, request{what, subject, result}, string(what), result)
	return result
}

// subjects returns what the requests of those kinds were about: those that surely took effect, and those that may have.
func (w *world) subjects(kinds ...action) (surely, maybe []string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	surely, maybe = []string{}, []string{}
	for _, r := range w.requests {
		if slices.Contains(kinds, r.action) && r.outcome != refused {
			if maybe = append(maybe, r.subject); r.outcome == confirmed {
				surely = append(surely, r.subject)
			}
		}
	}
	return surely, maybe
}

// client talks to any web process that is up.
func (w *world) client(random *rand.Rand) (client harness.Client) {
	harness.Eventually(func() bool {
		client = harness.Client{URL: pick(random, w.webs...).address(), Token: w.token}
		return client.URL != ""
	})
	return client
}

func (w *world) get(random *rand.Rand, path string, reply any) error {
	return w.client(random).Call(http.MethodGet, path, nil, reply)
}

// insist repeats a request that is safe to repeat until it is answered.
func (w *world) insist(random *rand.Rand, send func(harness.Client) error) (err error) {
	harness.Eventually(func() bool {
		if err = send(w.client(random)); outcomeOf(err) == unknown {
			w.count("requests repeated after an error", 1)
			pause(random, 200*time.Millisecond)
		}
		return outcomeOf(err) != unknown
	})
	return err
}

func pick[Item any](random *rand.Rand, items ...Item) Item { return items[random.IntN(len(items))] }

// startClients returns a function that ends them. Each finishes what it has begun.
func (w *world) startClients(seed uint64) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var clients sync.WaitGroup
	w.cancels, w.unanswered, w.strays = map[int64]outcome{}, map[string]bool{}, []string{}
	w.importAdvisories(rand.New(rand.NewPCG(seed, 1)))
	for i, c := range []struct {
		act    func(*rand.Rand)
		number int
		pause  time.Duration
	}{
		{w.submit, 5, 600 * time.Millisecond},
		{w.cancel, 1, 2 * time.Second},
		{w.review, 3, 800 * time.Millisecond},
		{w.reapply, 1, time.Second},
		{w.workOnAlerts, 2, 1500 * time.Millisecond},
		{w.changeRules, 1, 2 * time.Second},
		{w.savePolicy, 2, 2 * time.Second},
		{w.deleteFinding, 1, time.Second},
		{w.deleteScan, 1, 1500 * time.Millisecond},
		{w.replaceProject, 1, 20 * time.Second},
		{w.retireRelease, 1, 2 * time.Second},
		{w.importAdvisories, 1, 8 * time.Second},
		{w.auditLatest, 1, time.Second},
		{w.auditOneProject, 1, time.Second},
	} {
		for n := range c.number {
			random := rand.New(rand.NewPCG(seed, uint64(100*(1+i)+n)))
			clients.Go(func() {
				for {
					select {
					case <-ctx.Done():
						return
					case <-time.After(time.Duration(random.Int64N(int64(c.pause)))):
						c.act(random)
					}
				}
			})
		}
	}
	return func() {
		cancel()
		clients.Wait()
	}
}
