package review_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/testkit/apptest"
)

func TestFiltersCountsAndGroups(t *testing.T) {
	w := newWorld(t)
	s := w.Scan("shop", "main",
		apptest.Finding{Snippet: "d", Level: "note", Path: "src/x.go", Rule: "style", Message: "100% Größe_1"},
		apptest.Finding{Snippet: "c", Path: "srcs/y.go", Tool: "other", Rule: "key"},
		apptest.Finding{Snippet: "b", Level: "error", Path: "src/x.go", Suppressed: true},
		apptest.Finding{Snippet: "a", Level: "error", Path: "lib/z.go", Message: "SQL injection"})
	w.decide(s, 2, finding.Ignore)
	for query, want := range map[string]string{
		"": "a b c d", "severity=high": "a b", "severity=low,medium": "c d", "state=open&state=fixed": "a b d", "scanner=other": "c",
		"category=secret": "", "category=code": "a b c d", "rule=style": "d", "rule=none": "", "path=src/": "b d", "path=src": "b c d", "file=src/x.go&severity=low": "d",
		"suppressed_in_source=true&state=open": "b", "suppressed_in_source=false": "a c d", "new=true,false": "a b c d",
		"q=sql+INJ": "a", "q=GRÖßE": "d", "q=%25": "d", "q=Größe.": "", "q=_": "d", "q=Z.GO": "a", "q=%5C": "",
	} {
		w.expect(s, query, want)
	}
	for key, value := range map[string]string{"severity": "severe", "new": "yes", "against": "last", "q": "\x00"} {
		_, err := review.ParseFilter(map[string][]string{key: {value}})
		w.refused(err, fault.InvalidRequest)
	}

	page, err := w.Review.List(t.Context(), w.reviewer, s.ID, review.Query{Filter: w.filter("severity=high&state=open"), Counts: []facet.Name{facet.Severity, facet.Rule}})
	apptest.Check(t, err)
	if got := fmt.Sprint(tally(page.Counts[facet.Severity]), tally(page.Counts[facet.Rule])); got != "[critical:0 high:2 medium:0 low:1 info:0] [rule:2]" {
		t.Errorf("a facet's counts must follow every filter but its own: %s", got)
	}
	for by, want := range map[string]string{"rule": "rule:2:a style:1:d", "file": "src/x.go:2:b lib/z.go:1:a", "package": ""} {
		groups, err := w.Review.Groups(t.Context(), w.reviewer, s.ID, w.filter("state=open"), by, 0, 10)
		apptest.Check(t, err)
		var got []string
		for _, group := range groups.Items {
			got = append(got, fmt.Sprintf("%s:%d:%s", group.Value, group.Count, group.Example.Snippet))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("by %s: %q", by, got)
		}
	}
}

func tally(counts []facet.Count) (texts []string) {
	for _, count := range counts {
		texts = append(texts, fmt.Sprint(count.Value, ":", count.Count))
	}
	return texts
}

func TestCursorsBindTheCollectionRevision(t *testing.T) {
	w := newWorld(t)
	s := w.scan("main", "a b c d e")
	read := func(query review.Query, want string) apitype.Page {
		t.Helper()
		query.Limit = 2
		page, err := w.Review.List(t.Context(), w.reviewer, s.ID, query)
		apptest.Check(t, err)
		got := ""
		for _, f := range page.Items {
			got += f.Snippet
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		return page
	}
	first := read(review.Query{}, "ab")
	second := read(review.Query{Cursor: *first.NextCursor}, "cd")
	read(review.Query{Cursor: *second.PreviousCursor}, "ab")
	if last := read(review.Query{Cursor: *first.LastCursor}, "e"); last.NextCursor != nil || first.PreviousCursor != nil || last.Offset != 4 || last.Total != 5 {
		t.Errorf("the last page is %+v", last)
	}

	w.decide(s, 0, finding.Ignore)
	_, err := w.Review.List(t.Context(), w.reviewer, s.ID, review.Query{Cursor: *first.NextCursor})
	w.refused(err, fault.CollectionChanged)
	if page := read(review.Query{Filter: w.filter("state=open"), Cursor: *first.NextCursor, Revision: fault.From(err).Revision}, "cd"); page.Revision != 2 {
		t.Errorf("read at revision %d", page.Revision)
	}
	if !read(review.Query{Cursor: *first.NextCursor, AnyRevision: true}, "cd").Changed {
		t.Error("the page does not say that the collection changed")
	}
	_, err = w.Review.List(t.Context(), w.reviewer, w.scan("main", "a b c").ID, review.Query{Cursor: *first.NextCursor})
	w.refused(err, fault.InvalidRequest)
}

func TestAStreamKeepsToItsRevision(t *testing.T) {
	w := newWorld(t)
	s := w.scan("main", strings.Repeat("twin ", 2500))
	w.decide(s, 0, finding.NeedsReview)
	stream, err := w.Review.Stream(t.Context(), w.submitter, s.ID, review.Filter{})
	apptest.Check(t, err)
	_, err = w.Review.DecideMatching(t.Context(), w.reviewer, s.ID, review.Filter{}, 2, ignore)
	apptest.Check(t, err)

	var all []apitype.Finding
	collect := func(batch []apitype.Finding) error {
		all = append(all, batch...)
		return nil
	}
	apptest.Check(t, stream.Each(t.Context(), collect))
	if len(all) != 2500 || all[0].State != finding.NeedsReview || slices.ContainsFunc(all[1:], func(f apitype.Finding) bool { return f.State != finding.Open }) {
		t.Errorf("%d findings, or a later decision among them", len(all))
	}
	apptest.Check(t, w.Review.Delete(t.Context(), w.maintainer, review.Expected{ID: all[2000].ID, Revision: 2}, "Gone."))
	w.refused(stream.Each(t.Context(), collect), fault.CollectionChanged)
}

func TestAnotherProjectsScanDoesNotExist(t *testing.T) {
	w := newWorld(t)
	w.Project("bank")
	ctx, own, foreign := t.Context(), w.scan("main", "a"), w.Scan("bank", "main", high("a")...)
	for name, read := range map[string]func(auth.Actor, int64) error{
		"list":    func(a auth.Actor, id int64) error { _, err := w.Review.List(ctx, a, id, review.Query{}); return err },
		"detail":  func(a auth.Actor, id int64) error { _, err := w.Review.Get(ctx, a, finding.ID(id, 0)); return err },
		"stream":  func(a auth.Actor, id int64) error { _, err := w.Review.Stream(ctx, a, id, review.Filter{}); return err },
		"preview": func(a auth.Actor, id int64) error { _, err := w.Review.Preview(ctx, a, id); return err },
		"scan":    func(a auth.Actor, id int64) error { _, err := w.Scans.Get(ctx, a, id); return err },
	} {
		apptest.Check(t, read(auth.Operator(), foreign.ID)) // This also fills the cache.
		hidden, absent := read(w.maintainer, foreign.ID), read(w.maintainer, 999)
		if w.refused(hidden, fault.NotFound); hidden.Error() != absent.Error() {
			t.Errorf("%s tells %q from %q", name, hidden, absent)
		}
	}
	_, err := w.Review.List(ctx, w.maintainer, own.ID, review.Query{Filter: review.Filter{Against: foreign.ID}})
	w.refused(err, fault.NotFound)
	detail, err := w.Review.Get(ctx, auth.Operator(), finding.ID(foreign.ID, 0))
	if err != nil || len(detail.Occurrences) != 0 || detail.Fingerprint == w.list(own, "")[0].Fingerprint {
		t.Errorf("two projects share a fingerprint: %+v, %v", detail, err)
	}
}

func TestASharedSearchMissesNoFinding(t *testing.T) {
	w := newWorld(t)
	const count = 20_001
	s := w.scan("main", strings.Repeat("twin ", count))
	if page, err := w.Review.List(t.Context(), w.reviewer, s.ID, review.Query{Filter: w.filter("q=TWIN")}); err != nil || page.Total != count {
		t.Errorf("found %d, %v", page.Total, err)
	}
	if applied, err := w.Review.DecideMatching(t.Context(), w.reviewer, s.ID, w.filter("q=win"), 1, ignore); err != nil || applied.Applied != count {
		t.Errorf("decided %+v, %v", applied, err)
	}
}
