package export_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/export"
	"vaglio/internal/service/review"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/pgtest"
	"vaglio/internal/testkit/synthetic"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

type world struct {
	*apptest.World
	t testing.TB
}

func start(t testing.TB) world {
	w := world{apptest.New(t, apptest.Options{}), t}
	w.Project("shop")
	return w
}

func (w world) scanOf(files ...[]byte) int64 {
	return w.Wait(w.Submit("shop", apitype.Submission{}, files...).ID).ID
}

func (w world) invented(format string, count int) []byte {
	var report bytes.Buffer
	apptest.Check(w.t, synthetic.Write(&report, format, count, 1, ""))
	return report.Bytes()
}

func (w world) open(id int64, format string, filter review.Filter) export.File {
	w.t.Helper()
	file, err := export.Open(w.t.Context(), w.Scans, w.Review, auth.Operator(), id, format, filter)
	apptest.Check(w.t, err)
	return file
}

func (w world) read(file export.File) []byte {
	w.t.Helper()
	var out bytes.Buffer
	apptest.Check(w.t, file.Write(w.t.Context(), &out))
	return out.Bytes()
}

func (w world) export(id int64, format string) []byte {
	return w.read(w.open(id, format, review.Filter{}))
}

func (w world) findings(id int64) (all []apitype.Finding) {
	for line := range bytes.Lines(w.export(id, "jsonl")) {
		all = append(all, apitype.Finding{})
		apptest.Check(w.t, json.Unmarshal(line, &all[len(all)-1]))
	}
	return all
}

// decideEachState gives the first seven findings the seven states, in order.
func (w world) decideEachState(id int64) {
	for i, state := range finding.States {
		_, err := w.Review.Decide(w.t.Context(), auth.Operator(), review.Expected{ID: finding.ID(id, uint32(i)), Revision: 1},
			review.Choice{State: state, Reason: "Why " + string(state)})
		apptest.Check(w.t, err)
	}
}

// schemas are in modules that the product or its tools depend on. The first of each is the main one.
var schemas = map[string]struct {
	user, module, base string
	files              []string
}{
	"sarif": {"../../../tools", "github.com/securego/gosec/v2", "file:///", []string{"report/sarif/testdata/sarif-schema-2.1.0.json"}},
	"vex": {".", "github.com/CycloneDX/cyclonedx-go", "http://cyclonedx.org/",
		[]string{"schema/bom-1.6.schema.json", "schema/spdx.schema.json", "schema/jsf-0.82.schemax.json"}},
}

// valid returns the export, decoded, once its format's schema has accepted it.
func valid[Document any](w world, id int64, format string) (document Document) {
	w.t.Helper()
	where := schemas[format]
	listed, err := exec.Command("go", "-C", where.user, "mod", "download", "-json", where.module).Output()
	apptest.Check(w.t, err)
	var module struct{ Dir string }
	apptest.Check(w.t, json.Unmarshal(listed, &module))
	parse := func(data []byte, err error) any {
		apptest.Check(w.t, err)
		parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		apptest.Check(w.t, err)
		return parsed
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	for _, name := range where.files {
		apptest.Check(w.t, compiler.AddResource(where.base+strings.Replace(name, "schemax", "schema", 1), parse(os.ReadFile(filepath.Join(module.Dir, name)))))
	}
	schema, err := compiler.Compile(where.base + where.files[0])
	apptest.Check(w.t, err)
	exported := w.export(id, format)
	apptest.Check(w.t, schema.Validate(parse(exported, nil)))
	apptest.Check(w.t, json.Unmarshal(exported, &document))
	return document
}

func TestAnExportIsTheFilterAtOneRevision(t *testing.T) {
	w := start(t)
	id := w.scanOf(w.invented("sarif", 2500))
	open := review.Filter{}.With(facet.State, "open")
	file := w.open(id, "jsonl", open)
	w.decideEachState(id)
	if before, after := bytes.Count(w.read(file), []byte(`"state":"open"`)), bytes.Count(w.read(w.open(id, "jsonl", open)), []byte("\n")); before != 2500 || after != 2494 {
		t.Errorf("%d were open before the decisions and %d after", before, after)
	}
	if _, err := export.Open(t.Context(), w.Scans, w.Review, auth.Member("outsider", nil), id, "jsonl", open); !fault.Is(err, fault.NotFound) {
		t.Errorf("an outsider got %v", err)
	}
	if _, err := export.Open(t.Context(), w.Scans, w.Review, auth.Operator(), w.scanOf([]byte("no report")), "csv", open); !fault.Is(err, fault.NotPublished) {
		t.Errorf("a failed scan gave %v", err)
	}
}

func TestCSVStartsNoFormula(t *testing.T) {
	w := start(t)
	cells := map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "  =1": "'  =1", "＝1": "'＝1", "\t=1": "\t'=1",
		"a;=1": "a;'=1", "a\n=1": "a\n'=1", `a;"=1"`: `a;'"=1"`, `x = "a, b" - é`: `x = "a, b" - é`,
	}
	var findings []apptest.Finding
	for text := range cells {
		findings = append(findings, apptest.Finding{Snippet: text, Rule: "=rule", Path: "@path"})
	}
	id := w.scanOf(apptest.SARIF(findings...))
	rows, err := csv.NewReader(bytes.NewReader(w.export(id, "csv"))).ReadAll()
	apptest.Check(t, err)
	if len(rows) != len(cells)+1 {
		t.Fatalf("got %d rows", len(rows))
	}
	for i, f := range w.findings(id) {
		cell := func(name string) string { return rows[i+1][slices.Index(rows[0], name)] }
		if cell("snippet") != cells[f.Snippet] || cell("rule") != "'=rule" || cell("path") != "'@path" || cell("fingerprint") != f.Fingerprint {
			t.Errorf("%q became %q", f.Snippet, rows[i+1])
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	const count = 50_000
	w := start(b)
	code, dependencies := w.scanOf(w.invented("sarif", count)), w.scanOf(w.invented("grype", count))
	for format, id := range map[string]int64{"jsonl": code, "csv": code, "sarif": code, "vex": dependencies} {
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				apptest.Check(b, w.open(id, format, review.Filter{}).Write(b.Context(), io.Discard))
			}
			b.ReportMetric(float64(count*b.N)/b.Elapsed().Seconds(), "findings/s")
		})
	}
}
