package report

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"vaglio/internal/model/finding"
)

var trivyFormat = format{
	name: "trivy",
	marks: []string{
		"/SchemaVersion /ArtifactName", "/SchemaVersion /ArtifactType", "/Results/*/Target", "/ClusterName", "/*/Target",
	},
	hints:  []string{"/SchemaVersion /Results", "/SchemaVersion /CreatedAt"},
	blanks: []string{"null", "[]"},
	read:   readTrivy,
}

// trivyReport reads schema 2, the bare list of targets that came before it, and cluster reports.
type trivyReport struct {
	coverage     finding.Coverage
	artifact     string
	artifactType word
	imageTags    words
	suppressed   int
}

func readTrivy(d *document) (err error) {
	t := trivyReport{coverage: finding.Coverage{Scanner: "trivy"}}
	if d.peek() == '[' {
		err = t.readTargets(d, "")
	} else {
		err = t.readReport(d)
	}
	// The report of an image's SBOM has that image's tags.
	if t.artifactType == "container_image" {
		t.coverage.Target = imageTarget(t.artifact, t.imageTags.strings()...)
	} else if len(t.imageTags) > 0 {
		t.coverage.Target = imageTarget("", t.imageTags.strings()...)
	}
	t.coverage.Unchecked = noteIgnored(t.suppressed)
	d.cover(t.coverage)
	return err
}

func (t *trivyReport) readReport(d *document) error {
	var later *held
	known := false
	err := d.object(func(key string) (err error) {
		switch key {
		case "SchemaVersion":
			var version int
			if err = d.decode(&version); err == nil && version > 2 {
				return d.invalid("its schema version is %d, and 2 is the newest that is read", version)
			}
			known = true
		case "ClusterName":
			known = true
		case "ArtifactName":
			return d.decode(&t.artifact)
		case "ArtifactType":
			return d.decode(&t.artifactType)
		case "Metadata":
			var metadata optional[struct{ RepoTags words }]
			err = d.decode(&metadata)
			t.imageTags = metadata.value.RepoTags
		case "Trivy":
			var trivy struct{ Version word }
			err = d.decode(&trivy)
			t.coverage.Version = string(trivy.Version)
		case "Results":
			if known = true; t.artifact != "" {
				return t.readTargets(d, "")
			}
			later, err = d.holdAny()
		case "Resources", "Findings", "Vulnerabilities", "Misconfigurations":
			return d.array(func() error { return t.readResource(d) })
		}
		return err
	})
	if err != nil {
		return err
	}
	if !known {
		return d.missing("SchemaVersion")
	}
	return later.replay(func(d *document) error { return t.readTargets(d, "") })
}

// readResource reads one workload of a cluster, whose name becomes the folder of its findings.
func (t *trivyReport) readResource(d *document) error {
	var namespace, kind, name, failure string
	var targets *held
	fields := map[string]*string{"Namespace": &namespace, "Kind": &kind, "Name": &name, "Error": &failure}
	err := d.object(func(key string) (err error) {
		if field := fields[key]; field != nil {
			return d.decode(field)
		}
		if key == "Results" {
			targets, err = d.holdAny()
		}
		return err
	})
	if err != nil {
		return err
	}
	if kind == "" && name == "" {
		return d.missing("Kind")
	}
	workload := roots{}.relative(path.Join(namespace, kind, name))
	if failure != "" {
		t.coverage.Problems = addNotes(t.coverage.Problems, workload+": "+failure)
	}
	return targets.replay(func(d *document) error { return t.readTargets(d, workload) })
}

func (t *trivyReport) readTargets(d *document, workload string) error {
	return d.array(func() error { return t.readTarget(d, &trivyTarget{artifact: t.artifact, workload: workload}) })
}

func (t *trivyReport) readTarget(d *document, target *trivyTarget) error {
	later := map[string]*held{}
	named := false
	err := d.object(func(key string) (err error) {
		switch key {
		case "Target":
			named = true
			return d.decode(&target.name)
		case "Type":
			return d.decode(&target.kind)
		case "Packages":
			return d.count(&t.coverage.Packages)
		case "ExperimentalModifiedFindings":
			return d.count(&t.suppressed)
		case "Vulnerabilities", "Misconfigurations", "Secrets", "Licenses":
			if named && target.kind != "" {
				return target.readList(d, key)
			}
			later[key], err = d.hold()
		}
		return err
	})
	if err == nil && !named {
		return d.missing("Target")
	}
	for _, key := range [...]string{"Vulnerabilities", "Misconfigurations", "Secrets", "Licenses"} {
		if err == nil {
			err = later[key].replay(func(d *document) error { return target.readList(d, key) })
		}
	}
	return err
}

// trivyTarget is a file, or the operating system of an image.
type trivyTarget struct{ name, kind, artifact, workload string }

func (t *trivyTarget) readList(d *document, key string) error {
	switch key {
	case "Vulnerabilities":
		return entries(d, func(e *trivyVulnerability) error { return e.send(d, t) })
	case "Misconfigurations":
		return entries(d, func(e *trivyMisconfiguration) error { return e.send(d, t) })
	case "Secrets":
		return entries(d, func(e *trivySecret) error { return e.send(d, t) })
	default:
		return entries(d, func(e *trivyLicence) error { return e.send(d, t) })
	}
}

// draft starts a finding in a file of the target. An image's name is no path: its tag changes with every build.
func (t *trivyTarget) draft(d *document, rule, file string) *finding.Draft {
	_, system, _ := strings.Cut(t.name, " (") // As in "shop:1.4 (debian 12.5)".
	isImage := strings.HasSuffix(system, ")") && strings.HasPrefix(system, t.kind) && strings.Contains(system, " ") ||
		t.name == t.artifact && strings.Contains(path.Base(slashed(t.name)), ":")
	if file == "" && !isImage && !strings.HasSuffix(t.workload, t.name) {
		file = t.name
	}
	return &finding.Draft{Finding: finding.Finding{Scanner: "trivy", Rule: rule, Path: path.Join(t.workload, d.roots.relative(file))}}
}

// noteIgnored tells of findings that a tool's settings kept out of its results.
func noteIgnored(count int) []string {
	if count == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Findings that the tool's own ignore rules left out: %d.", count)}
}

// severityOrHigh rates what a tool gives no known label: nobody should have to trust that it is harmless.
func severityOrHigh(label string) finding.Severity {
	return cmp.Or(severityOfLabel(label), finding.High)
}
