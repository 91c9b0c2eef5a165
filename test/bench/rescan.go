package main

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"vaglio/internal/testkit/synthetic"
)

// compactBytes is the size of the whole database's tables and indexes without free space, which would hide growth.
func (b *bench) compactBytes() (size float64) {
	b.exec("VACUUM (FULL, ANALYZE)")
	check(b.sql().QueryRow(context.Background(),
		"SELECT sum(pg_total_relation_size(oid))::float8 FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace").Scan(&size))
	return size
}

func (b *bench) change(project string, settings map[string]any) {
	var current struct{ Revision int64 }
	check(b.Call("GET", "/projects/"+project, nil, &current))
	settings["expected_revision"] = current.Revision
	check(b.Call("PATCH", "/projects/"+project, settings, nil))
}

// sarifEntries takes a generated report apart, so that its results can be changed and put together again.
type sarifEntries struct {
	head    []byte
	results [][]byte
}

var resultStart = []byte(`{"ruleId"`)

func splitSARIF(file []byte) sarifEntries {
	pieces := bytes.Split(bytes.TrimSuffix(file, []byte("]}]}\n")), resultStart)
	for i, piece := range pieces[1:] {
		pieces[i+1] = append(bytes.Clone(resultStart), bytes.TrimSuffix(piece, []byte(", "))...)
	}
	return sarifEntries{pieces[0], pieces[1:]}
}

func (s sarifEntries) with(results [][]byte) []byte {
	return bytes.Join([][]byte{s.head, bytes.Join(results, []byte(", ")), []byte("]}]}\n")}, nil)
}

// changeCode makes one result another finding.
func (s sarifEntries) changeCode(i int) {
	s.results[i] = bytes.Replace(s.results[i], []byte("SELECT * FROM"), []byte("DELETE FROM"), 1)
}

// rescans pushes 100,000 decided findings again and again, each time with other code in another hundredth of them.
func (b *bench) rescans() {
	const count, runs = 100_000, 5
	entries, project := splitSARIF(b.generate("sarif", count, synthetic.Plain)), b.newProject()
	first, _ := b.publish(project, "branch=main", entries.with(entries.results), count)
	b.apply(first.ID, "decisions/matching", map[string]any{"state": "ignore", "reason": "Generated code.", "expected_revision": 1}, count)
	b.change(project, map[string]any{"auto_reapply": true})
	before := b.compactBytes()
	var again, firsts, firstsWithoutAlerts samples
	var others []string
	for run := range runs {
		for i := run; i < count; i += 100 {
			entries.changeCode(i)
		}
		file := entries.with(entries.results)
		b.exec("CHECKPOINT")
		done, took := b.publish(project, "branch=main", file, count)
		expect(done.Summary.New == count/100 && done.Summary.Counted == (run+1)*count/100, "a rescan has %+v", done.Summary)
		again = append(again, took)
		for query, times := range map[string]*samples{"branch=main": &firsts, "": &firstsWithoutAlerts} {
			others = append(others, b.newProject())
			b.exec("CHECKPOINT")
			_, took := b.publish(others[len(others)-1], query, file, count)
			*times = append(*times, took)
		}
	}
	for _, other := range others {
		b.deleteProject(other)
	}
	report("a rescan of 100,000, 1% changed, decisions carried over", (b.compactBytes()-before)/(runs*count), "bytes a finding")
	compare("its time to the verdict", again.median(), "first scan", firsts.median())
	compare("the same", again.median(), "first scan without alerts", firstsWithoutAlerts.median())
	b.sourceRescans()
}

func (b *bench) deleteProject(name string) {
	var current struct{ Revision int64 }
	check(b.Call("GET", "/projects/"+name, nil, &current))
	check(b.Call("DELETE", "/projects/"+name, map[string]any{"expected_revision": current.Revision, "reason": "Measured."}, nil))
}

func zipOf(files map[string][]byte) []byte {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for name, content := range files {
		must(must(writer.Create(name)).Write(content))
	}
	check(writer.Close())
	return archive.Bytes()
}

// sourceRescans scans commits that leave a lock file of 1,000 packages alone. One in twenty has an advisory.
func (b *bench) sourceRescans() {
	const packages, runs = 1000, 20
	type object = map[string]any
	direct, locked, advisories := object{}, object{}, npmExport{}
	for i := range packages {
		name := fmt.Sprintf("library-%d-%d", b.seed, i)
		direct[name] = "^1.0.0"
		locked["node_modules/"+name] = object{"version": "1.0.0", "license": "MIT", "resolved": "https://registry.example/" + name + "-1.0.0.tgz"}
		if i%20 == 0 {
			advisories = append(advisories, [2]string{name, "2.0.0"})
		}
	}
	path := filepath.Join(b.scratch, "all.zip")
	check(os.WriteFile(path, advisories.zip(), 0o600))
	must(b.Operate("advisories", "import", path))
	locked[""] = object{"name": "shop", "dependencies": direct}
	files := map[string][]byte{
		"package.json":      must(json.Marshal(locked[""])),
		"package-lock.json": must(json.MarshalIndent(object{"name": "shop", "lockfileVersion": 3, "packages": locked}, "", "  ")),
	}
	project := b.projectWithBuiltInEngines()
	push := func(n int) {
		files["README.md"] = fmt.Append(nil, "Edition ", n)
		done := must(b.Scan(project, fmt.Sprintf("format=source&branch=main&commit=%040x", n), bytes.NewReader(zipOf(files))))
		expect(done.Status == "completed" && done.Summary.Components >= packages && done.Summary.Total == len(advisories), "a source scan gave %+v", done)
	}
	before := b.compactBytes()
	push(0)
	afterFirst := b.compactBytes()
	for n := range runs {
		push(n + 1)
	}
	first, later := (afterFirst-before)/1000, (b.compactBytes()-afterFirst)/1000/runs
	printRow("a source rescan with the same 1,000 packages", amount(later, "KB"), amount(first, "KB")+" first scan", fmt.Sprintf("%.3f", later/first))
}
