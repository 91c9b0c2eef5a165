package scanner

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/pipe"
	"vaglio/internal/scanner/engine"
	"vaglio/internal/scanner/engine/task"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/scanner/report"
	"vaglio/internal/scanner/sbom"
	"vaglio/internal/scanner/source"
)

// examination is the work of one run: read the input, match its packages, seal.
type examination struct {
	*run
	// uploads counts the uploaded files, up to the one being read.
	uploads int

	// reportBytes is the unpacked size of the reports read so far.
	reportBytes int64
	sink        *collector
	// scratch is made only for source code.
	scratch     string
	snapshot    source.Snapshot
	rawSBOMs    [][]byte
	sbomTargets []string
	hostPaths   []string
	toolNames   []string
	found       evidence
	// listed holds back the vulnerabilities that uploaded SBOMs list.
	listed listedVulnerabilities
	// basis is set in a recheck.
	basis *protocol.RecheckBasis
}

func (r *run) examine(input io.Reader, consumed func()) (*result, error) {
	x := examination{run: r, hostPaths: []string{r.request.Options.Root}}
	x.sink = newCollector(r.identity.Run, r.request, r.scanner.spool, r.scanner.scratch, func(findings int) {
		r.update(func(s *protocol.Status) { s.Progress.Findings = findings })
	})
	x.found.acceptedGaps = r.request.Options.AcceptedGaps
	defer x.sink.store.close()
	defer func() { _ = os.RemoveAll(x.scratch) }()

	isSource := r.request.Options.Format == protocol.SourceFormat
	read := x.readUpload
	if isSource {
		read = x.unpack
	} else if r.request.Options.Format == protocol.RecheckFormat {
		read = x.readRecheck
	}
	transport := &watchedReader{Reader: input}
	err := protocol.ReadInput(transport, func(name string, content io.Reader) error {
		ahead := pipe.ReadAhead(r.ctx, content)
		defer ahead.Close()
		return read(name, ahead)
	})
	consumed()
	if transport.err != nil {
		// Whatever a reader made of it, the file is not at fault.
		return nil, fault.Unavailable.New("The worker's connection broke while it sent the input.")
	}
	if err == nil && isSource {
		err = x.examineSource()
	}
	if err == nil {
		x.found.redactor = x.sink.redactor()
		x.redactToolNames()
	}
	if err == nil && x.basis != nil {
		err = x.recheck()
	} else if err == nil && len(x.rawSBOMs) > 0 {
		err = x.examineSBOM()
	}
	if err != nil {
		return nil, fullDisk(err)
	}
	r.enter(protocol.Working, "sealing")
	return seal(r.ctx, r.identity, x.sink, x.found)
}

// redactToolNames names anew the scanner of a tool whose own name holds a reported secret,
// which redaction would not recognise in lower case.
func (x *examination) redactToolNames() {
	renamed := map[string]string{}
	for _, name := range x.toolNames {
		if clean := x.found.redactor.Text(name); clean != name {
			renamed[report.ScannerOf(name)] = report.ScannerOf(clean)
		}
	}
	if len(renamed) == 0 {
		return
	}
	for i, scanner := range x.sink.scanners.texts {
		x.sink.scanners.texts[i] = cmp.Or(renamed[scanner], scanner)
	}
	for i, row := range x.found.coverage {
		x.found.coverage[i].Scanner = cmp.Or(renamed[row.Scanner], row.Scanner)
	}
	x.found.coverage = report.MergeCoverage(x.found.coverage)
}

func (x *examination) unpack(_ string, content io.Reader) (err error) {
	if x.scratch != "" {
		return fault.ArchiveInvalid.New("A source scan takes one archive.")
	}
	if x.scratch, err = os.MkdirTemp(x.scanner.scratch, "run-"); err != nil {
		return err
	}
	x.enter(protocol.Receiving, "unpacking")
	limits := source.Limits{MaxBytes: x.request.Limits.UploadBytes, MaxFiles: x.request.Limits.Files}
	x.snapshot, err = source.Unpack(x.ctx, content, filepath.Join(x.scratch, "source"), x.request.Options.Exclusions, limits)
	return err
}

func (x *examination) runEngines() error {
	x.update(func(s *protocol.Status) {
		s.State, s.Stage, s.Progress.Files = protocol.Working, "scanning", len(x.snapshot.Files)
	})
	scratch := filepath.Join(x.scratch, "engines")
	if err := os.Mkdir(scratch, 0o700); err != nil {
		return err
	}
	outcome, err := x.scanner.options.Engines.Scan(x.ctx, engine.Request{
		Snapshot: x.snapshot, Scratch: scratch, Engines: x.request.Options.Engines, Readiness: x.scanner.readiness, Progress: x.showEngines,
		Timeout: time.Duration(x.request.Limits.EngineMillis) * time.Millisecond, MemoryBytes: x.request.Limits.EngineBytes,
	}, x.sink)
	x.found.coverage, x.found.fixedText = outcome.Coverage, task.Secrets
	if err != nil || outcome.SBOMPath == "" {
		return err
	}
	raw, err := readArtifact(outcome.SBOMPath, x.request.Limits.SBOMBytes)
	x.rawSBOMs, x.hostPaths, x.found.provenance.SyftVersion = [][]byte{raw}, []string{x.snapshot.Dir}, outcome.SyftVersion
	return err
}

// showEngines leaves out the rows' texts, which are not redacted yet.
func (x *examination) showEngines(coverage []finding.Coverage) {
	rows, findings := make([]finding.Coverage, len(coverage)), 0
	for i, row := range coverage {
		rows[i] = finding.Coverage{Scanner: row.Scanner, Outcome: row.Outcome, Files: row.Files, Findings: row.Findings, Millis: row.Millis}
		findings += row.Findings
	}
	x.update(func(s *protocol.Status) { s.Progress.Engines, s.Progress.Findings = rows, findings })
}

// readArtifact reads a file that an engine wrote, and nothing that the file might lead to.
func readArtifact(path string, limit int64) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, fault.SBOMInvalid.New("The SBOM engine did not leave a plain file.")
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, fault.SBOMInvalid.New("The SBOM engine did not leave a plain file.")
	}
	return io.ReadAll(io.LimitReader(file, limit+1)) // Sanitising refuses the byte too many.
}

// examineSBOM sanitises the SBOM and matches its components and subjects, so that none passes unexamined.
func (x *examination) examineSBOM() error {
	document, err := sbom.Sanitise(x.rawSBOMs, sbom.Options{Redact: x.found.redactor.Text, HostPaths: x.hostPaths, MaxBytes: x.request.Limits.SBOMBytes})
	if err != nil {
		return err
	}
	digest := sha256.New()
	for _, raw := range x.rawSBOMs {
		digest.Write(raw)
	}
	x.rawSBOMs, x.found.provenance.RawDigest = nil, hex.EncodeToString(digest.Sum(nil))
	if err := x.match(document); err != nil {
		return err
	}
	return x.listed.sendRest(x.sink)
}

// match publishes the document, and adds the matcher's findings and its coverage.
func (x *examination) match(document sbom.Document) error {
	x.found.sbom, x.found.components = document.JSON, len(document.Components)
	packages := slices.Concat(document.Components, document.Subjects)
	data := osv.Data{Now: time.Now(), SourceScan: !x.found.provenance.Uploaded, Matches: osv.Matches{}}
	if needed := osv.Needed(packages); len(needed) > 0 {
		x.update(func(s *protocol.Status) {
			s.State, s.Stage, s.Ecosystems = protocol.AwaitingAdvisories, "matching", needed
		})
		select {
		case generation := <-x.generation:
			data.Generation, data.Sources = generation.ID, x.scanner.packs.sources(generation)
		case <-x.ctx.Done():
			return x.ctx.Err()
		}
	}
	matched, err := osv.Match(x.ctx, packages, data, matchSink{x.sink, &x.listed})
	matched.Target, x.found.matches = report.JoinTargets(x.sbomTargets), data.Matches.Digest()
	x.found.coverage = append(x.found.coverage, matched)
	for i := range document.Components {
		if packages[i].Checked {
			x.found.checked.Add(i)
		}
	}
	return err
}

// watchedReader remembers a failure of the transport.
type watchedReader struct {
	io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && err != io.EOF { // Only a plain EOF is the end.
		w.err = err
	}
	return n, err
}
