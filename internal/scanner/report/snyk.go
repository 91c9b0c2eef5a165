package report

import (
	"cmp"
	"slices"
	"strings"

	"vaglio/internal/model/finding"
)

var snykFormat = format{
	name: "snyk",
	marks: []string{
		"/vulnerabilities/*/packageName", "/vulnerabilities /dependencyCount", "/vulnerabilities /ok", "/infrastructureAsCodeIssues", "/ok /error /path",
		"/*/vulnerabilities/*/packageName", "/*/vulnerabilities /*/dependencyCount", "/*/infrastructureAsCodeIssues", "/*/ok /*/error /*/path",
	},
	read: readSnyk,
}

// snykProject is the result for one manifest, image or configuration file. Its findings come before the file's name.
type snykProject struct {
	name, file, displayFile, path, packageManager, failure, threshold string
	vulnerabilities, configuration                                    *held
	binaries                                                          snykBinaries
}

// snykReport gathers what the projects of one report say of the run.
type snykReport struct {
	coverage finding.Coverage
	targets  targetSet
	ignored  int
}

func readSnyk(d *document) error {
	r := snykReport{coverage: finding.Coverage{Scanner: "snyk"}, targets: targetSet{}}
	err := d.oneOrMany(func() error {
		project, err := r.readProject(d, false)
		r.targets.add(project.target())
		return cmp.Or(err, d.keep(smallRow))
	})
	if len(r.targets) == 0 {
		d.noteNoFiles(&r.coverage)
	}
	r.coverage.Target, r.coverage.Unchecked = r.targets.String(), addNotes(r.coverage.Unchecked, noteIgnored(r.ignored)...)
	d.cover(r.coverage)
	return err
}

func (r *snykReport) readProject(d *document, inImage bool) (p snykProject, err error) {
	texts := map[string]*string{
		"projectName": &p.name, "targetFile": &p.file, "displayTargetFile": &p.displayFile, "path": &p.path,
		"packageManager": &p.packageManager, "error": &p.failure, "severityThreshold": &p.threshold,
	}
	err = d.object(func(key string) (err error) {
		switch {
		case texts[key] != nil:
			return d.decode(texts[key])
		case key == "vulnerabilities" && d.peek() != 'n':
			p.vulnerabilities, err = d.hold()
		case key == "infrastructureAsCodeIssues":
			p.configuration, err = d.hold()
		case key == "docker" && d.peek() == '{':
			return d.decode(&p.binaries)
		case key == "filtered" && d.peek() == '{':
			return d.object(func(string) error { return d.count(&r.ignored) })
		case key == "applications" && !inImage:
			return d.array(func() error {
				_, err := r.readProject(d, true)
				return err
			})
		}
		return err
	})
	switch {
	case err != nil:
		return p, err
	case p.failure != "":
		r.coverage.Problems = addNotes(r.coverage.Problems, p.failure)
	case p.vulnerabilities == nil && p.configuration == nil:
		return p, d.missing("vulnerabilities")
	default:
		r.coverage.Files++
	}
	if p.threshold != "" && p.threshold != "low" {
		r.coverage.Unchecked = addNotes(r.coverage.Unchecked, "The tool left out findings below "+p.threshold+".")
	}
	return p, p.send(d)
}

func (p *snykProject) isImage() bool {
	return strings.HasPrefix(p.name, "docker-image|") || slices.Contains([]string{"deb", "apk", "rpm", "linux"}, p.packageManager)
}

// target keeps Snyk's tests of dependencies, of images and of configuration from replacing each other.
func (p *snykProject) target() string {
	switch name, isNamed := strings.CutPrefix(p.name, "docker-image|"); {
	case p.configuration != nil:
		return "iac"
	case isNamed:
		return imageTarget(name)
	case p.isImage(), p.failure != "" && strings.Contains(p.path, ":") && !isAbsolute(p.path):
		// The path is the image as it was given, and then sometimes a slash and the end of its name.
		image := p.path
		if colon, slash := strings.LastIndexByte(image, ':'), strings.LastIndexByte(image, '/'); colon >= 0 && colon < slash && imageName(image) == "" {
			image = image[:slash]
		}
		return imageTarget(image)
	}
	return ""
}

func (p *snykProject) send(d *document) error {
	defer d.release(d.kept)
	file := d.roots.relative(cmp.Or(p.displayFile, p.file))
	if p.isImage() {
		file = "" // It is the Dockerfile, and only if one was named.
	}
	// Snyk repeats a vulnerability for each path through the dependencies to its package.
	sent := map[[3]string]bool{}
	sendOnce := func(d *document, e *snykVulnerability) error {
		key := [3]string{e.ID, cmp.Or(e.Name, e.Package), string(e.Version)}
		if sent[key] {
			return nil
		}
		sent[key] = true
		return cmp.Or(d.keep(smallRow+len(key[0])+len(key[1])+len(key[2])), e.send(d, file))
	}
	err := p.vulnerabilities.replay(func(d *document) error {
		return entries(d, func(e *snykVulnerability) error { return sendOnce(d, e) })
	})
	if err != nil {
		return err
	}
	for _, e := range p.binaries.vulnerabilities() {
		if err := sendOnce(d, &e); err != nil {
			return err
		}
	}
	return p.configuration.replay(func(d *document) error {
		return entries(d, func(e *snykConfigurationIssue) error { return e.send(d, file) })
	})
}
