package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vaglio/internal/model/finding"
)

var spdxFormat = format{name: "spdx", marks: []string{"/spdxVersion"}, manyTools: true, read: readSPDX}

// spdxDocument is what is kept of an SPDX 2 document while it is read. Its files and snippets are skipped.
type spdxDocument struct {
	version, name string
	creation      struct {
		Created  string      `json:"created"`
		Creators few[string] `json:"creators"`
	}
	components []*sbomComponent
	described  map[string]bool
	// dependencies has one entry for each relationship. Sanitising joins those of one component.
	dependencies []sbomDependency
}

type spdxRelationship struct {
	From string `json:"spdxElementId"`
	Kind string `json:"relationshipType"`
	To   string `json:"relatedSpdxElement"`
}

// readSPDX hands the document on as CycloneDX, and reports the advisories that its packages refer to.
func readSPDX(d *document) error {
	doc := spdxDocument{described: map[string]bool{}}
	err := d.object(func(key string) error {
		switch key {
		case "spdxVersion":
			return d.decode(&doc.version)
		case "name":
			return d.decode(&doc.name)
		case "creationInfo":
			return d.decode(&doc.creation)
		case "documentDescribes":
			return entries(d, func(id *string) error {
				doc.described[*id] = true
				return d.keep(smallRow + len(*id))
			})
		case "relationships":
			return entries(d, func(r *spdxRelationship) error { return doc.relate(d, r) })
		case "packages":
			start := d.decoder.InputOffset()
			return entries(d, func(p *spdxPackage) error {
				if isBlank(p.Name) && isBlank(p.ID) {
					return d.missing("name")
				}
				component := p.component()
				doc.components = append(doc.components, component)
				return cmp.Or(d.keep(ruleRow), d.checkSBOMSize(d.decoder.InputOffset()-start), p.sendAdvisories(d, component))
			})
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case strings.HasPrefix(doc.version, "SPDX-3"):
		return spdx3.refusal()
	case !strings.HasPrefix(doc.version, "SPDX-2."):
		return d.invalid(`its "spdxVersion" is %.20q, and SPDX 2 is read`, doc.version)
	}
	subject := doc.takeSubject()
	d.cover(finding.Coverage{Scanner: "spdx", Version: strings.TrimPrefix(doc.version, "SPDX-"), Target: doc.target(subject)})
	d.outcome.SBOM, err = doc.asCycloneDX(subject)
	return cmp.Or(err, d.checkSBOMSize(int64(len(d.outcome.SBOM))))
}

func (doc *spdxDocument) relate(d *document, r *spdxRelationship) error {
	switch {
	case r.Kind == "DESCRIBES":
		doc.described[r.To] = true
	case r.Kind == "DESCRIBED_BY":
		doc.described[r.From] = true
	case r.Kind == "DEPENDS_ON":
		doc.dependencies = append(doc.dependencies, sbomDependency{r.From, [1]string{r.To}})
	case strings.HasSuffix(r.Kind, "DEPENDENCY_OF"):
		doc.dependencies = append(doc.dependencies, sbomDependency{r.To, [1]string{r.From}})
	default:
		return nil
	}
	return d.keep(smallRow + len(r.From) + len(r.To))
}

// takeSubject takes the package that the document describes out of its components. Where it describes several, they stay.
func (doc *spdxDocument) takeSubject() *sbomComponent {
	i := slices.IndexFunc(doc.components, func(c *sbomComponent) bool { return doc.described[c.Ref] })
	if i < 0 || len(doc.described) > 1 {
		return nil
	}
	subject := doc.components[i]
	doc.components = slices.Delete(doc.components, i, i+1)
	return subject
}

func (doc *spdxDocument) target(subject *sbomComponent) string {
	if subject == nil {
		return sbomTarget(doc.name)
	}
	described := cycloneDXSubject{kind: word(subject.Type), name: word(subject.Name)}
	for _, property := range subject.Properties {
		if property.Name == trivyProperty+"RepoTag" {
			described.imageTags = append(described.imageTags, property.Value)
		}
	}
	return described.target()
}

func (doc *spdxDocument) asCycloneDX(subject *sbomComponent) ([]byte, error) {
	type metadata struct {
		Timestamp string          `json:"timestamp"`
		Tools     []sbomComponent `json:"tools"`
		Subject   *sbomComponent  `json:"component"`
	}
	about := metadata{Timestamp: doc.creation.Created, Subject: subject}
	for _, creator := range doc.creation.Creators {
		if name, isTool := strings.CutPrefix(withoutSecrets(creator), "Tool:"); isTool {
			tool := sbomComponent{Name: strings.TrimSpace(name)}
			if dash := strings.LastIndexByte(tool.Name, '-'); dash > 0 { // SPDX asks for "name-version".
				tool.Name, tool.Version = tool.Name[:dash], tool.Name[dash+1:]
			}
			about.Tools = append(about.Tools, tool)
		}
	}
	return json.Marshal(struct {
		Format       string           `json:"bomFormat"`
		Version      string           `json:"specVersion"`
		Metadata     metadata         `json:"metadata"`
		Components   []*sbomComponent `json:"components"`
		Dependencies []sbomDependency `json:"dependencies"`
	}{"CycloneDX", "1.6", about, doc.components, doc.dependencies}, json.OmitZeroStructFields(true), jsontext.AllowInvalidUTF8(true))
}
