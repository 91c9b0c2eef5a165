package report

import (
	"cmp"
	"slices"
	"strings"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/pipe"
)

var sarifFormat = format{name: "sarif", marks: []string{"/runs"}, manyTools: true, read: readSARIF}

func readSARIF(d *document) error {
	hasRuns := false
	err := d.object(func(key string) error {
		switch key {
		case "version":
			var version string
			if err := d.decode(&version); err != nil || strings.HasPrefix(version, "2.1") {
				return err
			}
			return d.invalid("it is SARIF %.20q, and only 2.1.0 is read", version)
		case "runs":
			hasRuns = true
			return d.array(func() error { return (&sarifRun{reading: d.reading}).read(d) })
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case !hasRuns:
		return d.invalid(`it has no "runs"`)
	case len(d.outcome.Coverage) == 0:
		d.cover(finding.Coverage{Scanner: "sarif", Problems: []string{"The report holds no run of any tool."}})
	}
	return nil
}

// sarifRun is one run of one tool. Rules, files and bases belong to their run alone.
type sarifRun struct {
	*reading
	tool       knownTool
	coverage   finding.Coverage
	driver     sarifComponent
	extensions []sarifComponent
	unlisted   memo[*sarifRule]
	places     sarifPlaces
	target     sarifTarget
	// overrides are the levels that the invocation gave to rules.
	overrides     []sarifOverride
	sawInvocation bool
	hasResults    bool
	// aborts are the notifications by which Semgrep would say that it gave up on a rule or a file.
	aborts []string
	// metricsSayNoFiles is set when the run has Bandit's metrics, and they list no file.
	metricsSayNoFiles bool
	// waiting is the first result that refers to something not yet read, and later holds those after it.
	waiting *sarifResult
	later   *held
	draft   finding.Draft
}

func (r *sarifRun) read(d *document) error {
	kept := r.kept
	err := d.object(func(key string) (err error) {
		switch key {
		case "tool":
			return r.readTool(d)
		case "automationDetails":
			return r.target.readAutomation(d)
		case "properties":
			return r.target.readProperties(d, func(key string) error { return r.readMetrics(d, key) })
		case "invocations":
			r.sawInvocation = true
			return d.array(func() error { return r.readInvocation(d) })
		case "externalPropertyFileReferences":
			return d.object(func(key string) error {
				if key != "results" {
					return nil
				}
				return d.array(func() error {
					r.problem("The run keeps results in external files, which are not part of the report.")
					return d.skip()
				})
			})
		case "results":
			if r.hasResults = d.peek() != 'n'; r.tool.scanner != "" {
				return r.readResults(d, false)
			}
			r.later, err = d.hold()
			return err
		}
		return r.places.read(d, key)
	})
	if err != nil {
		return err
	}
	if r.tool.scanner == "" {
		return d.invalid(`a run has no "tool"`)
	}
	if err := r.finish(); err != nil {
		return err
	}
	r.kept = kept
	return r.keep(largeRow + len(r.driver.name) + len(r.coverage.Scanner) + len(r.coverage.Version) + len(r.coverage.Problems)*maxProblemBytes)
}

func (r *sarifRun) finish() error {
	r.places.settle(r.roots)
	r.applyOverrides()
	if r.waiting != nil {
		if err := r.send(r.waiting); err != nil {
			return err
		}
	}
	if err := r.later.replay(func(d *document) error { return r.readResults(d, true) }); err != nil {
		return err
	}
	if !r.hasResults {
		r.problem("The run has no list of results, which in SARIF means that the tool did not finish.")
	}
	if len(r.aborts) > 0 && r.tool.scanner == "semgrep" {
		// The run calls itself successful and these are warnings, so they are shown without making it partial.
		r.coverage.Unchecked = addNotes(r.coverage.Unchecked, r.aborts...)
	}
	if r.metricsSayNoFiles && r.tool.scanner == "bandit" {
		r.noteNoFiles(&r.coverage)
	}
	r.coverage.Scanner, r.coverage.Target = r.tool.scanner, r.target.name()
	r.cover(r.coverage)
	if !slices.ContainsFunc(knownTools, func(known knownTool) bool { return known.scanner == r.tool.scanner }) {
		r.outcome.ToolNames = append(r.outcome.ToolNames, r.driver.name)
	}
	return nil
}

// readResults streams results for as long as none depends on keys that may still come.
func (r *sarifRun) readResults(d *document, settled bool) error {
	if !settled {
		r.places.roots = r.roots
	}
	// One core decodes while another makes drafts, which is all that touches the run meanwhile.
	result, sending := new(sarifResult), pipe.Relay[sarifResult]{Use: r.send}
	err := d.array(func() (err error) {
		*result = sarifResult{}
		start := d.decoder.InputOffset()
		if err := d.decode(result); err != nil {
			return err
		}
		if result.isEmpty() {
			return d.invalid("a result has neither a rule nor a message")
		}
		if settled || !r.mustWait(result) {
			return sending.Pass(result, int(d.decoder.InputOffset()-start))
		}
		r.waiting = result
		r.later, err = d.holdRest()
		return err
	})
	return cmp.Or(sending.Finish(), err)
}

func (r *sarifRun) mustWait(result *sarifResult) bool {
	if result.Level == "" && (!r.sawInvocation || len(r.overrides) > 0) {
		return true
	}
	for location := range result.allLocations {
		if !r.places.knows(&location.Physical.Artifact) {
			return true
		}
	}
	return false
}

// readMetrics reads the run's property with that key if it is Bandit's metrics. SARIF itself has no count of examined files.
func (r *sarifRun) readMetrics(d *document, key string) error {
	mayBeBandit := r.tool.scanner == "bandit" || r.tool.scanner == ""
	if key != "metrics" || d.peek() != '{' || !mayBeBandit {
		return nil
	}
	files, known, err := readBanditMetrics(d)
	r.metricsSayNoFiles = known && files == 0
	return err
}

func (r *sarifRun) problem(text string) { r.coverage.Problems = addNotes(r.coverage.Problems, text) }

type sarifOverride struct {
	Descriptor    sarifRuleReference `json:"descriptor"`
	Configuration struct {
		Level string `json:"level"`
	} `json:"configuration"`
}

type sarifNotification struct {
	Descriptor struct {
		ID word `json:"id"`
	} `json:"descriptor"`
	Level     string       `json:"level"`
	Message   sarifMessage `json:"message"`
	Exception struct {
		Message word `json:"message"`
	} `json:"exception"`
}

// readInvocation takes a run as failed when it says so, or has a notification of level error,
// which SARIF defines as one that halted the analysis or left its results incomplete.
func (r *sarifRun) readInvocation(d *document) error {
	return d.object(func(key string) error {
		switch key {
		case "executionSuccessful":
			var successful bool
			err := d.decode(&successful)
			if !successful {
				r.problem("The tool says that its run failed.")
			}
			return err
		case "workingDirectory":
			return d.decode(&r.places.workingDirectory)
		case "ruleConfigurationOverrides":
			return entries(d, func(override *sarifOverride) error {
				r.overrides = append(r.overrides, *override)
				return r.keep(ruleRow + len(override.Descriptor.ID) + len(override.Configuration.Level))
			})
		case "toolExecutionNotifications", "toolConfigurationNotifications":
			return entries(d, func(n *sarifNotification) error {
				if semgrepAborts.MatchString(string(n.Descriptor.ID)) {
					r.aborts = addNotes(r.aborts, firstText(n.Message.Text, string(n.Descriptor.ID)))
				}
				if n.Level == "error" {
					r.problem(firstText(n.Message.Text, string(n.Exception.Message), "The tool reported an error."))
				}
				return nil
			})
		}
		return nil
	})
}

func (r *sarifRun) applyOverrides() {
	for _, override := range r.overrides {
		if _, rule := r.findRule(override.Descriptor); rule != nil {
			rule.level = cmp.Or(severityOfLabel(override.Configuration.Level), rule.level)
		}
	}
}
