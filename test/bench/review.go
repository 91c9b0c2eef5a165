package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/url"
	"sync"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/review"
	"vaglio/internal/testkit/synthetic"
)

// reviewStep is one thing that a reviewer does. Its argument makes each repeat touch another finding.
type reviewStep struct {
	name string
	do   func(n int)
}

// reviewSteps are the same for any scan: their filters take their values from its own findings.
func (b *bench) reviewSteps(s apitype.Scan) []reviewStep {
	last := func() string { return *must(b.Findings(s.ID, "")).LastCursor }
	middle := must(b.Findings(s.ID, "severity=medium")).Items[0]
	// 7,919 is prime, so no ordinal comes twice. Each interface decides its own half.
	pick := func(n, half int) int64 { return finding.ID(s.ID, uint32(n*7919%(s.Summary.Total/2)*2+half)) }
	filters := []struct{ name, query string }{
		{"list", ""}, {"severity", "severity=low"}, {"state", "state=open"},
		// A rule has five findings in a thousand, and both sizes must return as many.
		{"rule", "limit=5&rule=" + url.QueryEscape(middle.Rule)},
		{"path prefix", "path=" + url.QueryEscape(middle.Path[:6])}, {"scanner", "scanner=" + url.QueryEscape(middle.Scanner)}, {"new", "new=true"},
	}
	var all []reviewStep
	for _, filter := range filters {
		all = append(all, reviewStep{"API " + filter.name, func(int) { b.get(fmt.Sprintf("/scans/%d/findings?%s", s.ID, filter.query)) }})
	}
	cursor := last()
	all = append(all,
		reviewStep{"API last page", func(int) { b.get(fmt.Sprintf("/scans/%d/findings?cursor=%s", s.ID, cursor)) }},
		reviewStep{"API detail", func(n int) { b.get(fmt.Sprint("/findings/", pick(n, 0))) }},
		reviewStep{"API decision", func(n int) {
			must(b.Decide(apitype.Finding{ID: pick(n, 0), Revision: 1}, "false_positive", "Test data."))
		}},
	)
	for _, filter := range filters {
		all = append(all, reviewStep{"page " + filter.name, func(int) { b.pages().list(s.ID, filter.query) }})
	}
	return append(all,
		reviewStep{"page last page", func(int) { b.pages().list(s.ID, "cursor="+cursor) }},
		reviewStep{"page detail", func(n int) { b.pages().detail(pick(n, 1)) }},
		reviewStep{"page decision", func(n int) { b.pages().decide(pick(n, 1)) }},
	)
}

func (b *bench) get(path string) { check(b.Call("GET", path, nil, nil)) }

func (b *bench) million() {
	const repeats = 201
	// Reads must be quick on rows that PostgreSQL has neither analysed nor vacuumed.
	b.exec("ALTER TABLE findings SET (autovacuum_enabled = false)")
	large := b.scaleUp(5, synthetic.Plain)
	small, _ := b.newScan(1000, synthetic.Plain)
	var stored int
	check(b.sql().QueryRow(context.Background(), "SELECT sum((summary ->> 'total')::int) FROM scans").Scan(&stored))
	b.pages()
	atSmall, worst := b.reviewSteps(small), time.Duration(0)
	for i, atLarge := range b.reviewSteps(large) {
		// The two sizes alternate, so that other load on the machine slows both alike.
		var smalls, larges samples
		for n := range repeats {
			smalls, larges = append(smalls, timed(func() { atSmall[i].do(n) })), append(larges, timed(func() { atLarge.do(n) }))
		}
		compare(atLarge.name+" at 1,000,000", larges.median(), "at 1,000", smalls.median())
		worst = max(worst, larges.median())
	}
	report(fmt.Sprintf("the slowest of those medians, with %s stored", thousands(stored)), ms(worst), "ms")

	report("HTML of the list page", float64(b.pages().list(large.ID, ""))/1000, "KB")

	b.crowd(large, repeats)
	for _, format := range []string{"jsonl", "csv", "sarif"} {
		var took time.Duration
		peak := b.peak(func() { took = timed(func() { b.get(fmt.Sprintf("/scans/%d/export?format=%s", large.ID, format)) }) })
		report(fmt.Sprintf("export of 1,000,000 as %s (%.0f MB resident)", format, peak), million/took.Seconds(), "a second")
	}
}

// crowd has 32 reviewers take a step every 100 ms on average, each step drawn from reviewSteps, while a million findings are published.
func (b *bench) crowd(s apitype.Scan, used int) {
	const reviewers = 32
	file, project := b.generate("sarif", s.Summary.Total, synthetic.Plain), b.newProject()
	var steps []reviewStep
	for _, r := range b.reviewSteps(s) {
		// The API refuses a cursor once anyone has decided.
		if r.name != "API last page" {
			steps = append(steps, r)
		}
	}
	published := make(chan struct{})
	var group sync.WaitGroup
	var mutex sync.Mutex
	var times samples
	for reviewer := range reviewers {
		group.Go(func() {
			random := rand.New(rand.NewPCG(b.seed, uint64(reviewer)))
			for n := used + reviewer; ; n += reviewers {
				select {
				case <-published:
					return
				case <-time.After(time.Duration(random.Int64N(int64(200 * time.Millisecond)))):
				}
				took := timed(func() { steps[random.IntN(len(steps))].do(n) })
				mutex.Lock()
				times = append(times, took)
				mutex.Unlock()
			}
		})
	}
	b.publish(project, "", file, s.Summary.Total)
	close(published)
	group.Wait()
	report(fmt.Sprintf("p99 of %s such requests by 32 reviewers while 1,000,000 publish, no errors", thousands(len(times))),
		ms(times.percentile(99)), "ms")
}

func (b *bench) bulk() {
	const count = 100_000
	var searches, hundreds, decisions, reapplications samples
	for run := range 3 {
		project, file := b.newProject(), b.generate("sarif", count, synthetic.Plain)
		first, _ := b.publish(project, "branch=main", file, count)
		searches = append(searches, sample(5, func(i int) {
			expect(must(b.Findings(first.ID, fmt.Sprintf("q=unheard+of+%d+%d", run, i))).Total == 0, "a search had a hit")
		})...)
		const selections = 5
		hundreds = append(hundreds, sample(selections, func(i int) {
			targets := make([]review.Expected, 100)
			for n := range targets {
				targets[n] = review.Expected{ID: finding.ID(first.ID, uint32(n*997+i)), Revision: 1}
			}
			b.apply(first.ID, "decisions", map[string]any{"state": "needs_review", "findings": targets}, len(targets))
		})...)
		decisions = append(decisions, timed(func() {
			b.apply(first.ID, "decisions/matching", map[string]any{"state": "ignore", "reason": "Generated code.", "expected_revision": 1 + selections}, count)
		}))
		second, _ := b.publish(project, "branch=main", file, count)
		reapplications = append(reapplications, timed(func() { b.apply(second.ID, "reapply", map[string]any{"expected_revision": 1}, count) }))
	}
	report("text search without a hit, in 100,000", ms(searches.median()), "ms")
	report("a decision on 100 of 100,000", ms(hundreds.median()), "ms")
	report("a decision on 100,000", ms(decisions.median()), "ms")
	report("reapplying to 100,000", ms(reapplications.median()), "ms")
}

func (b *bench) apply(scanID int64, action string, request any, count int) {
	var applied review.Applied
	check(b.Call("POST", fmt.Sprintf("/scans/%d/%s", scanID, action), request, &applied))
	expect(applied.Applied == count, "%s touched %d findings, not %d", action, applied.Applied, count)
}
