package facet_test

import (
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"pgregory.net/rapid"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // A seed on the command line is parsed later and wins.
	os.Exit(m.Run())
}

// row is the plain model of one finding. Its state is empty once it is deleted.
type row struct {
	finding.Finding
	fresh   bool
	state   finding.State
	expires *time.Time
}

func where(rows []row, holds func(row) bool) []uint32 {
	ordinals := []uint32{}
	for i, r := range rows {
		if r.state != "" && holds(r) {
			ordinals = append(ordinals, uint32(i))
		}
	}
	return ordinals
}

func TestViewsAgreeWithAPlainListAndNeverChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) row {
			return row{state: finding.Open, fresh: rapid.Bool().Draw(t, "new"), Finding: finding.Finding{
				Severity: rapid.SampledFrom(finding.Severities).Draw(t, "severity"), Category: rapid.SampledFrom(finding.Categories).Draw(t, "category"),
				Path: rapid.SampledFrom([]string{"", "a/x", "a/y", "ab", "b"}).Draw(t, "path"), Rule: rapid.StringMatching("[rs]").Draw(t, "rule"),
			}}
		}), 0, 60).Draw(t, "rows")
		built := facet.NewIndex()
		for i := range rows {
			built.Add(&rows[i].Finding, map[bool][]facet.Name{true: {facet.New}}[rows[i].fresh]...)
		}
		stored, err := built.Encode()
		if err != nil {
			t.Fatal(err)
		}
		index, err := facet.Decode(stored)
		if err != nil {
			t.Fatal(err)
		}
		views, models := []*facet.View{facet.Published(index)}, [][]row{rows}
		var changes []facet.Change
		for id := range int64(rapid.IntRange(0, 8).Draw(t, "changes")) {
			rows = slices.Clone(rows)
			change := facet.Change{ID: id, Ordinals: roaring.New(), State: rapid.SampledFrom(append([]finding.State{""}, finding.States...)).Draw(t, "state")}
			if change.State.MayExpire() {
				change.ExpiresAt = new(time.Unix(rapid.Int64Range(1, 3).Draw(t, "expiry"), 0))
			}
			for _, ordinal := range where(rows, func(row) bool { return rapid.Bool().Draw(t, "chosen") }) {
				change.Ordinals.Add(ordinal)
				rows[ordinal].state, rows[ordinal].expires = change.State, change.ExpiresAt
			}
			views, models, changes = append(views, views[id].After(id+2, change)), append(models, rows), append(changes, change)
		}
		views, models = append(views, views[0].After(99, changes...)), append(models, rows)
		for i, view := range views {
			agree(t, view, models[i])
		}
	})
}

func agree(t *rapid.T, view *facet.View, rows []row) {
	same := func(what string, got *facet.Set, holds func(row) bool) {
		if got, want := roaring.And(got, view.Present).ToArray(), where(rows, holds); !slices.Equal(got, want) {
			t.Fatalf("%s: %v, want %v", what, got, want)
		}
	}
	for _, state := range finding.States {
		same(string(state), view.Any(facet.State, string(state)), func(r row) bool { return r.state == state })
	}
	same("rule", view.Any(facet.Rule, "r"), func(r row) bool { return r.Rule == "r" })
	same("prefix", view.Paths(func(path string) bool { return strings.HasPrefix(path, "a/") }), func(r row) bool { return strings.HasPrefix(r.Path, "a/") })
	same("expired", view.Expired(time.Unix(2, 0)), func(r row) bool { return r.expires != nil && r.expires.Unix() <= 2 })

	summary, count := view.Summary(), func(holds func(row) bool) int { return len(where(rows, holds)) }
	got := []int{summary.Total, summary.Counted, summary.New, summary.Severities[finding.Low], summary.CountedAll.Secrets, summary.CountedNew.Severities[finding.High]}
	want := []int{
		count(func(row) bool { return true }), count(func(r row) bool { return r.state.Counts() }), count(func(r row) bool { return r.fresh }),
		count(func(r row) bool { return r.Severity == finding.Low }), count(func(r row) bool { return r.state.Counts() && r.Category == finding.Secret }),
		count(func(r row) bool { return r.state.Counts() && r.fresh && r.Severity == finding.High }),
	}
	if !slices.Equal(got, want) {
		t.Fatalf("summary %v, want %v", got, want)
	}

	gotFiles, wantFiles := map[string][2]int{}, map[string][2]int{}
	for _, file := range view.FileCounts(view.Present) {
		gotFiles[file.Value] = [2]int{file.Count, int(view.First("file", file, view.Present))}
	}
	var next *time.Time
	for _, r := range rows {
		if same := where(rows, func(other row) bool { return other.Path == r.Path }); len(same) > 0 {
			wantFiles[r.Path] = [2]int{len(same), int(same[0])}
		}
		if r.expires != nil && (next == nil || r.expires.Before(*next)) {
			next = r.expires
		}
	}
	if !maps.Equal(gotFiles, wantFiles) || !reflect.DeepEqual(view.NextExpiry(), next) {
		t.Fatalf("files %v, want %v; next expiry %v, want %v", gotFiles, wantFiles, view.NextExpiry(), next)
	}
}
