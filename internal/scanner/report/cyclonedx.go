package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
)

var cycloneDXFormat = format{name: "cyclonedx", marks: []string{"/bomFormat"}, manyTools: true, read: readCycloneDX}

type cycloneDXSource struct {
	Name string `json:"name"`
	URL  string `json:"url"`
}

type cycloneDXVulnerability struct {
	ID             string          `json:"id"`
	Ref            string          `json:"bom-ref"`
	Source         cycloneDXSource `json:"source"`
	Description    string          `json:"description"`
	Detail         string          `json:"detail"`
	Recommendation string          `json:"recommendation"`
	CWE            words           `json:"cwes"`
	References     few[struct {
		ID string `json:"id"`
	}] `json:"references"`
	Ratings few[struct {
		Source   cycloneDXSource `json:"source"`
		Score    word            `json:"score"`
		Severity string          `json:"severity"`
		Method   string          `json:"method"`
		Vector   string          `json:"vector"`
	}] `json:"ratings"`
	Analysis struct {
		State string `json:"state"`
	} `json:"analysis"`
	Affects []cycloneDXAffected `json:"affects"`
}

type cycloneDXAffected struct {
	Ref string `json:"ref"`
}

// cycloneDXPackage is a component that a vulnerability may refer to.
type cycloneDXPackage struct{ name, group, version, purl string }

// readCycloneDX hands the document on whole, and reports the vulnerabilities that it lists.
func readCycloneDX(file *document) error {
	text, err := file.readSBOM(file.source)
	if err != nil {
		return err
	}
	return file.readCycloneDXText(text)
}

// readSBOM reads a whole SBOM into memory.
func (s *reading) readSBOM(source io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(source, cmp.Or(s.MaxSBOMBytes, math.MaxInt64-1)+1))
	return validUTF8(text), cmp.Or(s.input.failure, err, s.checkSBOMSize(int64(len(text))))
}

func (s *reading) checkSBOMSize(size int64) error {
	if s.MaxSBOMBytes > 0 && size > s.MaxSBOMBytes {
		return fault.SBOMTooLarge.New("The SBOM is larger than %d bytes, the limit set by --max-sbom.", s.MaxSBOMBytes)
	}
	return nil
}

func (s *reading) readCycloneDXText(text []byte) error {
	d := s.open(bytes.NewReader(text), position{line: 1})
	var kind, version string
	var vulnerabilities *held
	var subject cycloneDXSubject
	err := d.object(func(key string) (err error) {
		switch key {
		case "bomFormat":
			return d.decode(&kind)
		case "specVersion":
			return d.decode(&version)
		case "metadata":
			if d.peek() != '{' {
				return nil
			}
			return d.object(func(key string) error {
				if key == "component" && d.peek() == '{' {
					return subject.read(d)
				}
				return nil
			})
		case "components":
			return d.array(func() error { return d.object(func(string) error { return nil }) })
		case "vulnerabilities":
			vulnerabilities, err = d.hold()
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case kind != "CycloneDX":
		return d.invalid(`its "bomFormat" is not "CycloneDX"`)
	case !slices.Contains([]string{"1.2", "1.3", "1.4", "1.5", "1.6", "1.7"}, version):
		return d.invalid(`its "specVersion" is %.20q, and 1.2 to 1.7 are read`, version)
	}
	d.outcome.SBOM = text
	d.cover(finding.Coverage{Scanner: "cyclonedx", Version: version, Target: subject.target()})
	if err := d.end(); err != nil || vulnerabilities == nil {
		return err
	}
	packages := map[string]cycloneDXPackage{}
	if err := indexComponents(s.open(bytes.NewReader(text), d.start), packages); err != nil {
		return err
	}
	return vulnerabilities.replay(func(d *document) error {
		seen := aliasesSeen{}
		return entries(d, func(e *cycloneDXVulnerability) error { return e.send(d, packages, seen) })
	})
}

func validUTF8(text []byte) []byte {
	if utf8.Valid(text) {
		return text // ToValidUTF8 would copy it.
	}
	return bytes.ToValidUTF8(text, []byte("\uFFFD"))
}

// indexComponents lists the next object, and the components inside it, by reference.
func indexComponents(d *document, packages map[string]cycloneDXPackage) error {
	if d.peek() == 'n' {
		return d.skip()
	}
	var ref string
	var p cycloneDXPackage
	fields := map[string]*string{"bom-ref": &ref, "name": &p.name, "group": &p.group, "version": &p.version, "purl": &p.purl}
	err := d.object(func(key string) error {
		switch {
		case key == "components":
			return d.array(func() error { return indexComponents(d, packages) })
		case key == "metadata", key == "component":
			return indexComponents(d, packages)
		case fields[key] != nil:
			return d.decode((*word)(fields[key]))
		}
		return nil
	})
	if err != nil || ref == "" {
		return err
	}
	packages[ref] = p
	return d.keep(smallRow)
}

// ratings puts the rating by the advisory's own source before the worst of the others.
func (e *cycloneDXVulnerability) ratings() []opinion {
	ratings := make([]opinion, 2)
	for _, given := range e.Ratings {
		r := &ratings[1]
		if given.Source.Name == e.Source.Name {
			r = &ratings[0]
		}
		r.addLabel(given.Severity)
		switch score, ok := given.Score.score(); {
		case !ok:
			r.addVector(given.Vector)
		case given.Method == "CVSSv2":
			r.oldScore = max(r.oldScore, score)
		case given.Method == "", strings.HasPrefix(given.Method, "CVSS"): // Others, such as a probability, have other scales.
			r.score = max(r.score, score)
		}
	}
	return ratings
}

func (e *cycloneDXVulnerability) send(d *document, packages map[string]cycloneDXPackage, seen aliasesSeen) error {
	rule := firstText(e.ID, e.Ref, unnamedRule)
	if len(e.Affects) == 0 {
		e.Affects = []cycloneDXAffected{{}}
	}
	for _, affected := range e.Affects {
		draft := &finding.Draft{ListedInSBOM: true, Finding: finding.Finding{Scanner: "cyclonedx", Rule: rule, Metadata: finding.Metadata{
			CWE: cwes(e.CWE...), Advisories: addIDs(nil, e.ID), HelpURL: e.Source.URL,
		}}}
		m := &draft.Metadata
		for _, reference := range e.References {
			m.Advisories = addIDs(m.Advisories, reference.ID)
		}
		switch p, listed := packages[affected.Ref]; {
		case listed && p.purl != "":
			m.PURL, m.Version = p.purl, p.version
		case listed:
			m.Package, m.Version = joinTexts("/", p.group, p.name), p.version
		case strings.HasPrefix(affected.Ref, "pkg:"):
			m.PURL = affected.Ref
		default:
			m.Package = affected.Ref
		}
		draft.SuppressedInSource = slices.Contains([]string{"not_affected", "false_positive", "resolved", "resolved_with_pedigree"}, e.Analysis.State)
		rate(draft, e.ratings()...)
		if identifyPackage(draft); seen.repeats(draft) {
			continue
		}
		draft.Message = packageMessage(m, rule, e.Description)
		if draft.SuppressedInSource {
			draft.Message = fmt.Sprintf("The SBOM says %q of %s in %s.", e.Analysis.State, rule, joinTexts(" ", cmp.Or(m.Package, "a package"), m.Version))
		}
		if err := d.emitWithRule(draft, firstSentence(e.Description), e.Description, e.Detail, e.Recommendation); err != nil {
			return err
		}
	}
	return nil
}
