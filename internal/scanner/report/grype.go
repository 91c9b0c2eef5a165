package report

import (
	"cmp"
	"strings"

	"vaglio/internal/model/finding"
)

var grypeFormat = format{
	name:  "grype",
	marks: []string{"/matches/*/vulnerability", "/matches /descriptor", "/matches /distro", "/matches /source"},
	read:  readGrype,
}

type grypeAdvisory struct {
	ID          string `json:"id"`
	DataSource  string `json:"dataSource"`
	Severity    string `json:"severity"`
	Description string `json:"description"`
	CVSS        few[struct {
		Version string     `json:"version"`
		Metrics grypeScore `json:"metrics"`
	}] `json:"cvss"`
	CWEs few[optional[struct {
		CWE word `json:"cwe"`
	}]] `json:"cwes"`
	Fix struct {
		Versions few[string] `json:"versions"`
	} `json:"fix"`
	// Early versions wrote these in place of DataSource, CVSS and Fix.
	Links   first[string] `json:"links"`
	CVSS2   grypeScore    `json:"cvssV2"`
	CVSS3   grypeScore    `json:"cvssV3"`
	FixedIn string        `json:"fixedInVersion"`
}

type grypeScore struct {
	Base float64 `json:"baseScore"`
}

type grypeMatch struct {
	Vulnerability grypeAdvisory      `json:"vulnerability"`
	Related       few[grypeAdvisory] `json:"relatedVulnerabilities"`
	Details       optional[first[struct {
		Type  string `json:"type"`
		Found struct {
			Constraint string `json:"versionConstraint"`
		} `json:"found"`
	}]] `json:"matchDetails"`
	Artifact struct {
		Name      string `json:"name"`
		Version   string `json:"version"`
		Type      string `json:"type"`
		PURL      string `json:"purl"`
		Locations few[struct {
			Path string `json:"path"`
		}] `json:"locations"`
	} `json:"artifact"`
}

// grypeSource is what was scanned. For anything but an image, the target is a path.
type grypeSource struct {
	Type   word `json:"type"`
	Target optional[struct {
		Given word  `json:"userInput"`
		Tags  words `json:"tags"`
	}] `json:"target"`
}

func readGrype(d *document) error {
	coverage, ignored := finding.Coverage{Scanner: "grype"}, 0
	err := d.listing("matches", &coverage, func() error {
		seen := aliasesSeen{}
		return entries(d, func(e *grypeMatch) error { return e.send(d, seen) })
	}, func(key string) error {
		switch key {
		case "ignoredMatches":
			return d.count(&ignored)
		case "source":
			var source optional[grypeSource]
			err := d.decode(&source)
			if image := source.value.Target.value; source.value.Type == "image" {
				coverage.Target = imageTarget(string(image.Given), image.Tags.strings()...)
			}
			return err
		case "descriptor":
			var descriptor struct {
				Version word `json:"version"`
			}
			err := d.decode(&descriptor)
			coverage.Version = string(descriptor.Version)
			return err
		}
		return nil
	})
	coverage.Unchecked = noteIgnored(ignored)
	d.cover(coverage)
	return err
}

func (a *grypeAdvisory) rating() opinion {
	r := opinion{label: a.Severity, labelFirst: true, score: a.CVSS3.Base, oldScore: a.CVSS2.Base}
	for _, cvss := range a.CVSS {
		if strings.HasPrefix(cvss.Version, "2") {
			r.oldScore = max(r.oldScore, cvss.Metrics.Base)
		} else {
			r.score = max(r.score, cvss.Metrics.Base)
		}
	}
	return r
}

func (e *grypeMatch) send(d *document, seen aliasesSeen) error {
	v, artifact := &e.Vulnerability, &e.Artifact
	if isBlank(v.ID) && isBlank(artifact.Name) {
		return d.missing("vulnerability.id")
	}
	draft := &finding.Draft{Finding: finding.Finding{Scanner: "grype", Rule: firstText(v.ID, unnamedRule), Metadata: finding.Metadata{
		Ecosystem: artifact.Type, Package: artifact.Name, Version: artifact.Version, PURL: artifact.PURL,
		FixedVersion: cmp.Or(strings.Join(v.Fix.Versions, ", "), v.FixedIn), HelpURL: cmp.Or(v.DataSource, strings.Join(v.Links, "")),
	}}}
	m := &draft.Metadata
	var ratings []opinion
	description := ""
	for _, advisory := range append([]grypeAdvisory{*v}, e.Related...) {
		m.Advisories, ratings = addIDs(m.Advisories, advisory.ID), append(ratings, advisory.rating())
		description = firstText(description, advisory.Description)
		for _, weakness := range advisory.CWEs {
			m.CWE = addCWE(m.CWE, string(weakness.value.CWE))
		}
	}
	for i, location := range artifact.Locations {
		if name := d.roots.relative(location.Path); i == 0 {
			draft.Path = name
		} else {
			m.Related = append(m.Related, finding.Step{Path: name})
		}
	}
	for _, detail := range e.Details.value {
		m.Match = joinTexts(": ", detail.Type, detail.Found.Constraint)
	}
	rate(draft, ratings...)
	if identifyPackage(draft); seen.repeats(draft) {
		return nil
	}
	draft.Message = packageMessage(m, draft.Rule, description)
	return d.emitWithRule(draft, firstSentence(description), description)
}
