// Package secrets is the built-in engine that finds credentials in files, with betterleaks' rules.
package secrets

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/betterleaks/betterleaks/sources"
	"golang.org/x/sync/errgroup"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine/task"
	"vaglio/internal/scanner/source"
)

// Scan searches every text file of the snapshot.
func Scan(ctx context.Context, job *task.Task, sink finding.Sink) (finding.Coverage, error) {
	detectors, err := newDetectors(ctx)
	if err != nil {
		return finding.Coverage{}, err
	}
	s := &search{detectors: detectors, sink: sink, described: map[string]bool{}}
	workers, ctx := errgroup.WithContext(ctx)
	// One more than the cores keeps them busy while the next file is read.
	workers.SetLimit(runtime.GOMAXPROCS(0) + 1)

	var coverage finding.Coverage
	var binary, unreadable source.Paths
	isThirdParty, buffer := detectors.all.SkipFunc(), make([]byte, pieceBytes+2*marginBytes)
	for _, name := range job.Files {
		if ctx.Err() != nil {
			break
		}
		isBinary, thirdParty := false, isThirdParty(map[string]string{sources.AttrPath: name})
		err := readPieces(job.Root, name, buffer, func(p piece) bool {
			if p.from == 0 && task.IsBinary(p.text) {
				// Key stores are binary, and a rule knows them by name.
				isBinary, p = true, piece{path: name}
			}
			p.thirdParty = thirdParty && !isBinary
			workers.Go(func() error { return s.piece(ctx, job.Root, &p) })
			return !isBinary
		})
		switch {
		case err != nil:
			unreadable.Add(name)
		case isBinary:
			binary.Add(name)
		default:
			coverage.Files++
		}
	}
	coverage.Outcome = finding.Covered
	coverage.Unchecked = source.Sentences(binary.Describe("Binary files and archives"))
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
	detectors detectors
	// mutex guards the sink and described.
	mutex     sync.Mutex
	sink      finding.Sink
	described map[string]bool
}

func (s *search) piece(ctx context.Context, root string, p *piece) error {
	detector := s.detectors.all
	if p.thirdParty {
		detector = s.detectors.formats()
	}
	found, paired := runDetector(ctx, detector, p)
	matches := newMatches(p, append(found, findLiterals(p)...), paired)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, m := range matches.reported {
		if !s.described[m.rule] {
			s.described[m.rule] = true
			if err := s.sink.Rule(finding.Rule{ID: m.rule, Title: titleOf(m.rule), Help: m.description + "\n\n" + advice}); err != nil {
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
