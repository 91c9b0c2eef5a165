// Package secrets is the built-in engine that finds credentials in files, with betterleaks' rules.
package secrets

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/betterleaks/betterleaks/detect"
	"github.com/betterleaks/betterleaks/sources"
	"golang.org/x/sync/errgroup"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine/task"
	"vaglio/internal/scanner/source"
)

// Scan searches every text file of the snapshot.
func Scan(ctx context.Context, job *task.Task, sink finding.Sink) (finding.Coverage, error) {
	detector, err := newDetector(ctx)
	if err != nil {
		return finding.Coverage{}, err
	}
	s := &search{detector: detector, sink: sink, described: map[string]bool{}}
	workers, ctx := errgroup.WithContext(ctx)
	// One more than the cores keeps them busy while the next file is read.
	workers.SetLimit(runtime.GOMAXPROCS(0) + 1)

	var coverage finding.Coverage
	var binary, thirdParty, unreadable source.Paths
	isThirdParty, buffer := detector.SkipFunc(), make([]byte, pieceBytes+2*marginBytes)
	for _, name := range job.Files {
		if ctx.Err() != nil {
			break
		}
		var skipped *source.Paths
		err := readPieces(job.Root, name, buffer, func(p piece) bool {
			switch {
			case p.from > 0:
			case task.IsBinary(p.text):
				// Key stores are binary, and a rule knows them by name.
				skipped, p = &binary, piece{path: name}
			case isThirdParty(map[string]string{sources.AttrPath: name}):
				skipped = &thirdParty
				return false
			}
			workers.Go(func() error { return s.piece(ctx, job.Root, &p) })
			return skipped == nil
		})
		switch {
		case err != nil:
			unreadable.Add(name)
		case skipped != nil:
			skipped.Add(name)
		default:
			coverage.Files++
		}
	}
	coverage.Outcome = finding.Covered
	coverage.Unchecked = source.Sentences(binary.Describe("Binary files and archives"), thirdParty.Describe("Lock files, images and third-party code"))
	if unreadable.Count > 0 {
		coverage.Outcome, coverage.Problems = finding.Partial, []string{unreadable.Describe("Could not be read")}
		coverage.Remedy = "Run the scan again, or exclude those files in the project's settings."
	}
	return coverage, workers.Wait()
}

func readPieces(root, name string, buffer []byte, yield func(piece) bool) error {
	file, err := os.Open(filepath.Join(root, name))
	if err != nil {
		return err
	}
	defer file.Close()
	return split(name, task.Text(file), buffer, yield)
}

type search struct {
	detector *detect.Detector
	// mutex guards the sink and described.
	mutex     sync.Mutex
	sink      finding.Sink
	described map[string]bool
}

func (s *search) piece(ctx context.Context, root string, p *piece) error {
	attributes := map[string]string{sources.AttrPath: p.path}
	if p.from > 0 {
		attributes[sources.AttrFSFirstFragment] = "false"
	}
	//nolint:staticcheck // Run, its successor, neither says which piece a finding came from nor may be called side by side.
	matches := locate(p, s.detector.DetectContext(ctx, sources.Fragment{Raw: p.text, Attributes: attributes}))
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, m := range matches.owned() {
		if !s.described[m.RuleID] {
			s.described[m.RuleID] = true
			if err := s.sink.Rule(finding.Rule{ID: m.RuleID, Title: titleOf(m.RuleID), Help: m.Description + "\n\n" + advice}); err != nil {
				return err
			}
		}
		draft, err := matches.draft(m, root)
		if err != nil {
			return err
		}
		if err := s.sink.Finding(draft); err != nil {
			return err
		}
	}
	return nil
}
