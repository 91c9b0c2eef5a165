package main

import (
	"fmt"
	"slices"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/testkit/synthetic"
)

// largeProject follows a million findings on a default branch, from their first scan to the project's deletion.
func (b *bench) largeProject() {
	entries, project := splitSARIF(b.generate("sarif", million, synthetic.Plain)), b.newProject()
	step := func(name string, work func()) {
		var took time.Duration
		peak := b.peak(func() { took = timed(work) })
		report(fmt.Sprintf("%s (%.0f MB resident)", name, peak), ms(took), "ms")
	}
	var latest apitype.Scan
	file := entries.with(entries.results)
	step("1,000,000 findings that open as many alerts", func() { latest, _ = b.publish(project, "branch=main", file, million) })
	step("deciding them all", func() {
		b.apply(latest.ID, "decisions/matching", map[string]any{"state": "ignore", "reason": "Generated code.", "expected_revision": 1}, million)
	})
	b.change(project, map[string]any{"auto_reapply": true})
	for i := 0; i < million; i += 100 {
		entries.changeCode(i)
	}
	file = entries.with(entries.results)
	step("their rescan, 1% changed, decisions carried over", func() { latest, _ = b.publish(project, "branch=main", file, million) })
	b.deleteBesideOthers(project, must(b.Findings(latest.ID, "limit=1")).Items[0])
}

// deleteBesideOthers deletes the project while 50 decisions wait for it, and times pushes to another project meanwhile.
func (b *bench) deleteBesideOthers(project string, target apitype.Finding) {
	const count = 100
	neighbour, file := b.newProject(), b.generate("sarif", count, synthetic.Plain)
	push := func(int) { b.publish(neighbour, "branch=main", file, count) }
	undisturbed := sample(21, push)
	deleted := make(chan time.Duration, 1)
	go func() { deleted <- timed(func() { b.deleteProject(project) }) }()
	time.Sleep(100 * time.Millisecond)
	for range 50 {
		go func() { _, _ = b.Decide(target, "needs_review", "") }() // They are refused once the project is gone.
	}
	pushes := sample(1, push)
	for len(deleted) == 0 {
		pushes = append(pushes, sample(1, push)...)
	}
	report("deleting that project", ms(<-deleted), "ms")
	compare("a push to another project meanwhile", pushes.median(), "before", undisturbed.median())
	report(fmt.Sprintf("the slowest of those %d", len(pushes)), ms(slices.Max(pushes)), "ms")
}
