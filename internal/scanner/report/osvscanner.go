package report

import (
	"cmp"
	"slices"
	"strings"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/rating"
)

var osvScannerFormat = format{
	name:  "osv-scanner",
	marks: []string{"/results/*/packages", "/results /experimental_config"},
	read:  readOSVScanner,
}

type osvPackage struct {
	Name      string `json:"name"`
	Version   string `json:"version"`
	Ecosystem string `json:"ecosystem"`
	Commit    string `json:"commit"`
}

type osvSeverity struct {
	Score word `json:"score"`
}

type osvAdvisory struct {
	ID       string           `json:"id"`
	Aliases  few[string]      `json:"aliases"`
	Upstream few[string]      `json:"upstream"`
	Summary  string           `json:"summary"`
	Details  string           `json:"details"`
	Severity few[osvSeverity] `json:"severity"`
	Specific struct {
		Severity word  `json:"severity"`
		CWE      words `json:"cwe_ids"`
	} `json:"database_specific"`
	Affected few[struct {
		Package  osvPackage       `json:"package"`
		Severity few[osvSeverity] `json:"severity"`
		Specific optional[struct {
			Informational word `json:"informational"`
		}] `json:"database_specific"`
		Ranges few[struct {
			Type   string `json:"type"`
			Events few[struct {
				Fixed string `json:"fixed"`
			}] `json:"events"`
		}] `json:"ranges"`
	}] `json:"affected"`
}

// osvGroup lists advisories that are aliases of each other.
type osvGroup struct {
	IDs      few[string] `json:"ids"`
	Aliases  few[string] `json:"aliases"`
	MaxScore word        `json:"max_severity"`
	// Analysis says by id whether the code calls the vulnerable function. Version 1 names it in camel case.
	Analysis    osvAnalysis `json:"experimental_analysis"`
	OldAnalysis osvAnalysis `json:"experimentalAnalysis"`
}

type osvAnalysis map[string]struct {
	Called *bool `json:"called"`
}

// isUncalled is true only if the analysis says so of every advisory that it covers.
func (a osvAnalysis) isUncalled() bool {
	for _, result := range a {
		if result.Called == nil || *result.Called {
			return false
		}
	}
	return len(a) > 0
}

func readOSVScanner(d *document) error {
	coverage, others := finding.Coverage{Scanner: "osv-scanner"}, 0
	err := d.listing("results", &coverage, func() error {
		return d.array(func() error { return readOSVSource(d, &coverage) })
	}, func(key string) error {
		switch {
		case key == "experimental_generic_findings":
			return d.count(&others)
		case key == "image_metadata" && d.peek() == '{': // Version 2 does not say which image.
			coverage.Target = cmp.Or(coverage.Target, unnamedImage)
		}
		return nil
	})
	if others > 0 {
		coverage.Problems = addNotes(coverage.Problems, "The report has experimental findings about no package, which are not read.")
	}
	d.cover(coverage)
	return err
}

func readOSVSource(d *document, coverage *finding.Coverage) error {
	var source *struct {
		Path string `json:"path"`
		Type word   `json:"type"`
	}
	var later *held
	listed := false
	read := func(d *document) error {
		return d.array(func() error { return (&osvEntry{path: d.roots.relative(source.Path)}).read(d) })
	}
	err := d.object(func(key string) (err error) {
		switch key {
		case "source", "packageSource":
			if source != nil {
				return d.invalid("a result has two sources")
			}
			return d.decode(&source)
		case "packages":
			if listed = true; source != nil {
				return read(d)
			}
			later, err = d.holdAny()
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case source == nil:
		return d.missing("source")
	case !listed:
		return d.missing("packages")
	case source.Type == "docker": // Version 1 writes the image, or "ARCHIVE:/FILE".
		image, _, _ := strings.Cut(source.Path, ":/")
		coverage.Target = imageTarget(image)
	}
	return later.replay(read)
}

// osvEntry is one package with all that is wrong with it.
type osvEntry struct {
	path       string
	pkg        osvPackage
	advisories []osvAdvisory
	groups     []osvGroup
	violations few[string]
}

func (e *osvEntry) read(d *document) error {
	kept := d.kept
	err := d.object(func(key string) error {
		switch key {
		case "package":
			return d.decode(&e.pkg)
		case "license_violations":
			return d.decode(&e.violations)
		case "groups":
			return keepEntries(d, &e.groups)
		case "vulnerabilities":
			return keepEntries(d, &e.advisories)
		}
		return nil
	})
	if d.kept = kept; err != nil {
		return err
	}
	if e.pkg == (osvPackage{}) {
		return d.missing("package")
	}
	return e.send(d)
}

// send gives one finding for each group, and for each advisory that no group names.
func (e *osvEntry) send(d *document) error {
	groupOf := map[string]int{}
	for i, group := range e.groups {
		for _, id := range group.IDs {
			groupOf[id] = i
		}
	}
	members := make([][]*osvAdvisory, len(e.groups))
	for i := range e.advisories {
		advisory := &e.advisories[i]
		if group, ok := groupOf[advisory.ID]; ok {
			members[group] = append(members[group], advisory)
		} else {
			e.groups, members = append(e.groups, osvGroup{IDs: few[string]{advisory.ID}}), append(members, []*osvAdvisory{advisory})
		}
	}
	for i, group := range e.groups {
		if err := e.sendGroup(d, group, members[i]); err != nil {
			return err
		}
	}
	for _, licence := range e.violations {
		draft := e.draft(firstText(licence, "unknown-licence"))
		draft.Category, draft.Severity = finding.Licence, finding.Medium
		draft.Message = draft.Metadata.Package + " is under " + draft.Rule + ", which is not on the list of allowed licences."
		if err := d.emitWithRule(draft, ""); err != nil {
			return err
		}
	}
	return nil
}

func (e *osvEntry) draft(rule string) *finding.Draft {
	draft := &finding.Draft{Finding: finding.Finding{Scanner: "osv-scanner", Rule: rule, Path: e.path, Metadata: finding.Metadata{
		Ecosystem: e.pkg.Ecosystem, Package: e.pkg.Name, Version: cmp.Or(e.pkg.Version, e.pkg.Commit),
	}}}
	identifyPackage(draft)
	return draft
}

func (e *osvEntry) sendGroup(d *document, group osvGroup, members []*osvAdvisory) error {
	ids := addIDs(nil, slices.Sorted(slices.Values(group.IDs))...)
	if len(ids) == 0 || isBlank(ids[0]) {
		return d.missing("id")
	}
	draft := e.draft(ids[0])
	m := &draft.Metadata
	m.Advisories, m.HelpURL = addIDs(ids, group.Aliases...), "https://osv.dev/vulnerability/"+ids[0]
	var r, byGroup opinion
	var summary, details string
	var fixed []string
	for _, advisory := range members {
		m.Advisories = addIDs(addIDs(m.Advisories, advisory.Aliases...), advisory.Upstream...)
		summary, details = firstText(summary, advisory.Summary), firstText(details, advisory.Details)
		for _, id := range advisory.Specific.CWE {
			m.CWE = addCWE(m.CWE, string(id))
		}
		r.addLabel(string(advisory.Specific.Severity))
		fixed = advisory.addAffected(e.pkg.Name, fixed, &r)
	}
	m.FixedVersion = strings.Join(fixed, ", ")
	byGroup.score, _ = group.MaxScore.score()
	rate(draft, r, byGroup, opinion{label: string(e.notice(members).Severity)})
	summary = firstText(summary, firstSentence(finding.SkipPreamble(details)))
	draft.Message = packageMessage(m, draft.Rule, summary)
	if (group.Analysis.isUncalled() || group.OldAnalysis.isUncalled()) && !rating.IsMalware(m.Advisories) {
		if draft.Severity != finding.Info {
			draft.Severity, m.Unrated = finding.Low, false
		}
		draft.Message = strings.TrimSuffix(draft.Message, ".") + ". osv-scanner found no call of the vulnerable code."
	}
	return d.emitWithRule(draft, summary, details)
}

// notice rates the advisories that only inform, such as of an unmaintained crate.
func (e *osvEntry) notice(advisories []*osvAdvisory) (worst rating.Rating) {
	for _, advisory := range advisories {
		for _, affected := range advisory.Affected {
			if strings.EqualFold(affected.Package.Name, e.pkg.Name) {
				worst = worst.Worse(rating.OfNotice(string(affected.Specific.value.Informational)))
			}
		}
	}
	return worst
}

// addAffected adds the advisory's ratings of a package, and the versions that fix it.
func (a *osvAdvisory) addAffected(name string, fixed []string, r *opinion) []string {
	severities := slices.Clip(a.Severity)
	for _, affected := range a.Affected {
		if !strings.EqualFold(affected.Package.Name, name) {
			continue
		}
		severities = append(severities, affected.Severity...)
		for _, span := range affected.Ranges {
			for _, event := range span.Events {
				if span.Type != "GIT" {
					fixed = addIDs(fixed, event.Fixed)
				}
			}
		}
	}
	for _, severity := range severities {
		r.addVector(string(severity.Score))
		r.addLabel(string(severity.Score)) // Ubuntu writes a word here.
	}
	return fixed
}
