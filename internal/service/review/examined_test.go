package review_test

import (
	"archive/tar"
	"bytes"
	"testing"
	"testing/fstest"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/gate"
	"vaglio/internal/scanner"
	"vaglio/internal/scanner/engine"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/project"
	"vaglio/internal/testkit/apptest"
)

const emptySBOM = `{"bomFormat": "CycloneDX", "specVersion": "1.6", "components": []}`

func TestASourceScanThatNoEngineExaminedIsIncomplete(t *testing.T) {
	t.Parallel()
	presets, err := engine.LoadTable("")
	apptest.Check(t, err)
	application := apptest.New(t, apptest.Options{Scanner: func(o *scanner.Options) { o.Engines = presets }})
	w := world{World: application, t: t, reviewer: auth.Operator(), maintainer: auth.Operator()}
	w.Project("shop")
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	apptest.Check(t, files.AddFS(fstest.MapFS{"main.go": {Data: []byte("package main\n")}}))
	apptest.Check(t, files.Close())

	// Bandit reads only Python.
	for _, engines := range [][]string{nil, {"bandit"}} {
		w.configure(func(s *project.Settings) { s.Engines = engines })
		ended := w.Wait(w.Submit("shop", apitype.Submission{Format: protocol.SourceFormat}, archive.Bytes()).ID)
		if ended.Status != "partial" || ended.Gate.Outcome != gate.Incomplete {
			t.Errorf("engines %v: %s, %+v", engines, ended.Status, ended.Gate)
		}
	}
}

func TestARequiredScannerMustHaveExaminedSomething(t *testing.T) {
	w := newWorld(t)
	ended := w.Wait(w.Submit("shop", apitype.Submission{}, []byte(emptySBOM)).ID)
	w.expectGate(ended, gate.Pass)
	w.configure(func(s *project.Settings) { s.Policy.RequiredScanners = []string{"dependencies"} })
	w.expectGate(ended, gate.Incomplete)
}

func TestAToolNamedLikeAnEngineHidesNoGapOfThatEngine(t *testing.T) {
	w := newWorld(t)
	const unmatched = `{"bomFormat": "CycloneDX", "specVersion": "1.6",
		"components": [{"type": "library", "name": "left-pad", "version": "1.0.0", "purl": "pkg:npm/left-pad@1.0.0"}]}`
	namesake := apptest.SARIF(apptest.Finding{Tool: "dependencies", Snippet: "a"})
	ended := w.Wait(w.Submit("shop", apitype.Submission{}, namesake, []byte(unmatched)).ID)
	w.expectGate(ended, gate.Incomplete)
	w.expect(ended, "scanner=dependencies", "a")
}
