package report

import (
	"cmp"
	"slices"
	"strings"

	"vaglio/internal/model/ecosystem"
	"vaglio/internal/model/finding"
)

var govulncheckFormat = format{
	name:  "govulncheck",
	marks: []string{"/config/protocol_version", "/config/scanner_name", "/*/config/protocol_version", "/*/config/scanner_name", "/Calls/Functions"},
	read:  readGovulncheck,
}

// reach is how close a program comes to a vulnerability.
type reach int

const (
	required reach = iota
	imported
	called
)

var reachNotes = [...]string{
	required: "The module is required.",
	imported: "A vulnerable package is imported.",
	called:   "A vulnerable function is called.",
}

type govulncheckAdvisory struct {
	ID      string      `json:"id"`
	Aliases few[string] `json:"aliases"`
	Summary string      `json:"summary"`
	Details string      `json:"details"`
}

type govulncheckFinding struct {
	Advisory string `json:"osv"`
	Fixed    string `json:"fixed_version"`
	// Trace runs from the vulnerable function to the program's own code.
	Trace few[govulncheckFrame] `json:"trace"`
}

type govulncheckFrame struct {
	Module   string `json:"module"`
	Version  string `json:"version"`
	Package  string `json:"package"`
	Receiver string `json:"receiver"`
	Function string `json:"function"`
	Position struct {
		File string  `json:"filename"`
		Line ordinal `json:"line"`
	} `json:"position"`
}

func (f *govulncheckFinding) reach() reach {
	switch {
	case f.Trace[0].Function != "":
		return called
	case f.Trace[0].Package != "":
		return imported
	}
	return required
}

// govulncheckRun gathers a stream of messages. The tool reports a vulnerability again each time that it
// finds it closer to the program, so nothing is sent before the end.
type govulncheckRun struct {
	config struct {
		Version word   `json:"scanner_version"`
		Level   string `json:"scan_level"`
		Mode    string `json:"scan_mode"`
	}
	progress struct {
		Message string `json:"message"`
	}
	advisories map[string]govulncheckAdvisory
	// findings has the closest for each advisory and module, and places says where.
	findings []govulncheckFinding
	places   map[[2]string]int
	// latest is the finding that was read last. The next one reuses its trace's memory.
	latest govulncheckFinding
	// ownPackages has the redacted names of the program's own packages, which most traces repeat.
	ownPackages memo[string]
	// isEarly marks the single document that the tool wrote in 2022, and versions holds its modules.
	isEarly  bool
	versions map[string]string
}

func readGovulncheck(d *document) error {
	run := govulncheckRun{advisories: map[string]govulncheckAdvisory{}, places: map[[2]string]int{}, versions: map[string]string{}}
	for d.peek() == '{' || d.decoder.InputOffset() == 0 {
		// A list of the messages is what `jq -s` makes of the stream.
		if err := d.oneOrMany(func() error { return run.readMessage(d) }); err != nil {
			return err
		}
	}
	if d.peek() != 0 { // What follows is no message, and the caller refuses it.
		return nil
	}
	d.cover(run.coverage(d))
	for i := range run.findings {
		if err := run.send(d, &run.findings[i]); err != nil {
			return err
		}
	}
	return nil
}

func (r *govulncheckRun) readMessage(d *document) error {
	isEmpty := true
	err := d.object(func(key string) error {
		switch isEmpty = false; key {
		case "config":
			return d.decode(&r.config)
		case "progress":
			return d.decode(&r.progress)
		case "osv":
			var advisory govulncheckAdvisory
			if err := d.decode(&advisory); err != nil {
				return err
			}
			return r.addAdvisory(d, advisory)
		case "finding":
			r.latest = govulncheckFinding{Trace: r.latest.Trace[:0]}
			if err := d.decode(&r.latest); err != nil {
				return err
			}
			return r.addFinding(d, r.latest)
		case "vulnerability": // Written by versions 0.1 and 0.2 in place of findings.
			return d.invalid("its layout is that of a version before 1.0; run a later one")
		case "Vulns", "Modules":
			return r.readEarlyList(d, key)
		}
		return nil
	})
	if err == nil && isEmpty {
		return d.missing("finding")
	}
	return err
}

func (r *govulncheckRun) addAdvisory(d *document, advisory govulncheckAdvisory) error {
	if _, known := r.advisories[advisory.ID]; known {
		return nil
	}
	r.advisories[advisory.ID] = advisory
	return d.keep(smallRow*(1+len(advisory.Aliases)) + len(advisory.ID) + len(advisory.Summary) + len(advisory.Details))
}

func (r *govulncheckRun) addFinding(d *document, found govulncheckFinding) error {
	switch {
	case isBlank(found.Advisory):
		return d.missing("osv")
	case len(found.Trace) == 0 || found.Trace[0].Module == "":
		return d.missing("trace")
	}
	found.Trace = slices.Clone(found.Trace)
	key := [2]string{found.Advisory, found.Trace[0].Module}
	switch place, known := r.places[key]; {
	case !known:
		r.places[key], r.findings = len(r.findings), append(r.findings, found)
	case found.reach() > r.findings[place].reach():
		r.findings[place] = found
	default:
		return nil
	}
	return d.keep(smallRow*len(found.Trace) + int(d.decoder.InputOffset()-d.entry)/2)
}

func (r *govulncheckRun) readEarlyList(d *document, key string) error {
	if key == "Modules" {
		return entries(d, func(module *struct{ Path, Version string }) error {
			r.versions[module.Path] = module.Version
			return d.keep(smallRow + len(module.Path) + len(module.Version))
		})
	}
	r.isEarly = true
	return entries(d, func(e *struct {
		OSV                      govulncheckAdvisory
		Symbol, PkgPath, ModPath string
	}) error {
		trace := few[govulncheckFrame]{{Module: e.ModPath, Package: e.PkgPath, Function: e.Symbol}}
		return cmp.Or(r.addAdvisory(d, e.OSV), r.addFinding(d, govulncheckFinding{Advisory: e.OSV.ID, Trace: trace}))
	})
}

// coverage judges by the last message whether the run came to its end. The stream has no closing mark,
// and a run that cannot load the code or reach its database stops without a word on standard output.
func (r *govulncheckRun) coverage(d *document) finding.Coverage {
	coverage := finding.Coverage{Scanner: "govulncheck", Version: string(r.config.Version)}
	if r.config.Mode == "binary" {
		coverage.Target = "binary"
	}
	switch last := r.progress.Message; {
	case r.isEarly, len(r.advisories)+len(r.findings) > 0:
	case strings.HasPrefix(last, "No packages matched"):
		d.noteNoFiles(&coverage)
	case last == "", strings.HasPrefix(last, "Fetching"):
		coverage.Problems = []string{"The report ends before the code was checked, so the run failed."}
	}
	return coverage
}

// label grades a finding as the tool's own SARIF does, by how far it falls short of the depth of the scan.
// One that does not fall short is left unrated, since Go's advisories have no severity.
func (r *govulncheckRun) label(found reach) string {
	depth := called
	switch r.config.Level {
	case "module":
		depth = required
	case "package":
		depth = imported
	}
	return [...]string{"", "medium", "low"}[max(0, depth-found)]
}

func (r *govulncheckRun) send(d *document, found *govulncheckFinding) error {
	advisory, vulnerable := r.advisories[found.Advisory], found.Trace[0]
	draft := &finding.Draft{Finding: finding.Finding{Scanner: "govulncheck", Rule: found.Advisory, Metadata: finding.Metadata{
		Advisories: addIDs(addIDs(nil, found.Advisory), advisory.Aliases...), HelpURL: "https://pkg.go.dev/vuln/" + found.Advisory,
		Ecosystem: ecosystem.Go, Package: vulnerable.Module, Version: cmp.Or(vulnerable.Version, r.versions[vulnerable.Module]),
		FixedVersion: found.Fixed, Match: reachNotes[found.reach()],
	}}}
	if r.config.Mode != "binary" {
		draft.Path = "go.mod"
	}
	if len(found.Trace) > 1 {
		draft.Metadata.Flow = r.callFlow(d, found.Trace)
	}
	rate(draft, opinion{label: r.label(found.reach())})
	identifyPackage(draft)
	title := advisory.Summary
	if isBlank(title) {
		title = firstText(firstSentence(advisory.Details))
	}
	draft.Message = packageMessage(&draft.Metadata, draft.Rule, title)
	return d.emitWithRule(draft, title, advisory.Details)
}

// callFlow lists the calls from the program's own code on. Only its own files have a path in the project.
func (r *govulncheckRun) callFlow(d *document, trace []govulncheckFrame) []finding.Step {
	flow := make([]finding.Step, 0, len(trace))
	for _, frame := range slices.Backward(trace) {
		name, known := r.ownPackages[frame.Package]
		if !known {
			name = withoutSecrets(frame.Package)
		}
		step := finding.Step{Message: joinTexts(".", name, strings.TrimPrefix(frame.Receiver, "*"), frame.Function)}
		if frame.Module == trace[len(trace)-1].Module {
			if !known {
				r.ownPackages.remember(frame.Package, name)
			}
			step.Path, step.Line = d.roots.relative(frame.Position.File), int32(frame.Position.Line)
		}
		flow = append(flow, step)
	}
	return flow
}
