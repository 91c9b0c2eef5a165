package report

import (
	"cmp"
	"path"
	"strings"

	"github.com/package-url/packageurl-go"

	"vaglio/internal/model/finding"
)

var dependencyCheckFormat = format{name: "dependency-check", marks: []string{"/reportSchema"}, read: readDependencyCheck}

type dependencyCheckVulnerability struct {
	Name        string `json:"name"`
	Severity    string `json:"severity"`
	Description string `json:"description"`
	CWE         words  `json:"cwes"`
	CVSS2       struct {
		Score word `json:"score"`
	} `json:"cvssv2"`
	CVSS3      dependencyCheckScore `json:"cvssv3"`
	CVSS4      dependencyCheckScore `json:"cvssv4"`
	References first[struct {
		URL string `json:"url"`
	}] `json:"references"`
	Software []struct {
		Range struct {
			Matched word `json:"vulnerabilityIdMatched"`
			Before  word `json:"versionEndExcluding"`
		} `json:"software"`
	} `json:"vulnerableSoftware"`
}

type dependencyCheckScore struct {
	Base word `json:"baseScore"`
}

// dependencyCheckFile is one dependency. Its findings wait as drafts until its name is certain to have been read.
type dependencyCheckFile struct {
	name, path string
	packages   first[struct {
		ID string `json:"id"`
	}]
	findings []dependencyCheckFinding
}

type dependencyCheckFinding struct {
	draft       *finding.Draft
	description string
}

func readDependencyCheck(d *document) error {
	coverage, suppressed := finding.Coverage{Scanner: "dependency-check"}, 0
	err := d.listing("dependencies", &coverage, func() error {
		return d.array(func() error {
			coverage.Packages++
			return readDependencyCheckFile(d, &suppressed)
		})
	}, func(key string) error {
		switch key {
		case "scanInfo":
			return readDependencyCheckScan(d, &coverage)
		case "projectInfo":
			// The project's "name" is free text, which CI plug-ins fill with the build's number.
			var project struct {
				Group    string `json:"groupID"`
				Artifact string `json:"artifactID"`
			}
			err := d.decode(&project)
			coverage.Target = stableName(joinTexts("/", project.Group, project.Artifact))
			return err
		}
		return nil
	})
	if coverage.Packages == 0 {
		d.noteNoFiles(&coverage)
	}
	coverage.Unchecked = noteIgnored(suppressed)
	d.cover(coverage)
	return err
}

func readDependencyCheckScan(d *document, coverage *finding.Coverage) error {
	return d.object(func(key string) error {
		switch key {
		case "engineVersion":
			return d.decode((*word)(&coverage.Version))
		case "analysisExceptions":
			return entries(d, func(e *struct {
				Exception struct {
					Message string `json:"message"`
				} `json:"exception"`
			}) error {
				coverage.Problems = addNotes(coverage.Problems, firstText(e.Exception.Message, "An analyser failed."))
				return nil
			})
		}
		return nil
	})
}

// readDependencyCheckFile takes one vulnerability at a time, since each lists all the software that it affects.
func readDependencyCheckFile(d *document, suppressed *int) error {
	defer d.release(d.kept)
	var file dependencyCheckFile
	err := d.object(func(key string) error {
		switch key {
		case "fileName":
			return d.decode(&file.name)
		case "filePath":
			return d.decode(&file.path)
		case "packages":
			return d.decode(&file.packages)
		case "suppressedVulnerabilities":
			return d.count(suppressed)
		case "vulnerabilities":
			return entries(d, func(e *dependencyCheckVulnerability) error {
				if isBlank(e.Name) {
					return d.missing("name")
				}
				file.findings = append(file.findings, dependencyCheckFinding{e.draft(), e.Description})
				return d.keep(largeRow + len(e.Name) + len(e.Description))
			})
		}
		return d.skipEntry()
	})
	switch {
	case err != nil:
		return err
	case isBlank(file.name) && isBlank(file.path):
		return d.missing("fileName")
	case len(file.findings) == 0:
		return nil
	}
	return file.send(d)
}

func (e *dependencyCheckVulnerability) draft() *finding.Draft {
	draft := &finding.Draft{Finding: finding.Finding{Scanner: "dependency-check", Rule: e.Name, Metadata: finding.Metadata{
		CWE: cwes(e.CWE...), Advisories: addIDs(nil, e.Name),
	}}}
	for _, reference := range e.References {
		draft.Metadata.HelpURL = reference.URL
	}
	for _, software := range e.Software {
		if software.Range.Matched == "true" {
			draft.Metadata.FixedVersion = cmp.Or(draft.Metadata.FixedVersion, string(software.Range.Before))
		}
	}
	rate(draft, opinion{score: opinionOf(cmp.Or(e.CVSS4.Base, e.CVSS3.Base)).score, label: e.Severity, oldScore: opinionOf(e.CVSS2.Score).score})
	return draft
}

func (f *dependencyCheckFile) send(d *document) error {
	known, location := f.identity(), f.location(d)
	for _, found := range f.findings {
		draft, m := found.draft, &found.draft.Metadata
		draft.Path, m.PURL, m.Ecosystem, m.Package, m.Version = location, known.PURL, known.Ecosystem, known.Package, known.Version
		identifyPackage(draft)
		draft.Message = packageMessage(m, draft.Rule, found.description)
		if err := d.emitWithRule(draft, firstSentence(found.description), found.description); err != nil {
			return err
		}
	}
	return nil
}

// identity names the package by its package URL, or else by a file's name such as "core-2.1.jar".
func (f *dependencyCheckFile) identity() finding.Metadata {
	for _, listed := range f.packages {
		if purl, err := packageurl.FromString(withoutSecrets(listed.ID)); err == nil {
			separator := "/"
			if purl.Type == packageurl.TypeMaven {
				separator = ":"
			}
			return finding.Metadata{PURL: listed.ID, Ecosystem: purl.Type, Package: joinTexts(separator, purl.Namespace, purl.Name), Version: purl.Version}
		}
	}
	name := path.Base(slashed(withoutSecrets(cmp.Or(f.path, f.name))))
	version := trailingNumber.FindString(name)
	return finding.Metadata{Package: strings.TrimSuffix(name, version), Version: strings.TrimLeft(strings.TrimSuffix(version, path.Ext(version)), "-_.")}
}

// packageCaches are where build tools keep downloads, under folders that differ by machine and version.
var packageCaches = []string{"/.m2/repository/", "/caches/modules-2/", "/.ivy2/cache/", "/.nuget/packages/"}

// location is the file's path. An entry of a lock file has its name after a "?".
func (f *dependencyCheckFile) location(d *document) string {
	file, _, _ := strings.Cut(slashed(withoutSecrets(f.path)), "?")
	for _, cache := range packageCaches {
		if strings.Contains(file, cache) {
			file = path.Base(file)
		}
	}
	return d.roots.relative(file)
}
