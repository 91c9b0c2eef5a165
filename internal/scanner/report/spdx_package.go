package report

import (
	"cmp"
	"strings"

	"vaglio/internal/model/finding"
)

const trivyProperty = "aquasecurity:trivy:"

type spdxPackage struct {
	ID          string `json:"SPDXID"`
	Name        string `json:"name"`
	Version     word   `json:"versionInfo"`
	Purpose     string `json:"primaryPackagePurpose"`
	Supplier    string `json:"supplier"`
	Description string `json:"description"`
	Copyright   string `json:"copyrightText"`
	SourceInfo  string `json:"sourceInfo"`
	Concluded   string `json:"licenseConcluded"`
	Declared    string `json:"licenseDeclared"`
	Checksums   few[struct {
		Algorithm string `json:"algorithm"`
		Value     string `json:"checksumValue"`
	}] `json:"checksums"`
	// References are not cut to the first few, since Syft writes the package URL after all its guesses at a CPE.
	References []struct {
		Kind    string `json:"referenceType"`
		Locator string `json:"referenceLocator"`
		Comment string `json:"comment"`
	} `json:"externalRefs"`
	Annotations few[struct {
		Annotator string `json:"annotator"`
		Comment   string `json:"comment"`
	}] `json:"annotations"`
}

// sbomComponent is a CycloneDX component, with the parts that an SPDX package has.
type sbomComponent struct {
	Ref         string `json:"bom-ref"`
	Type        string `json:"type"`
	Name        string `json:"name"`
	Version     string `json:"version"`
	Description string `json:"description"`
	Copyright   string `json:"copyright"`
	CPE         string `json:"cpe"`
	PURL        string `json:"purl"`
	Supplier    struct {
		Name string `json:"name"`
	} `json:"supplier"`
	Hashes     []sbomHash     `json:"hashes"`
	Licences   []sbomLicence  `json:"licenses"`
	Properties []sbomProperty `json:"properties"`
	Evidence   struct {
		Occurrences []sbomOccurrence `json:"occurrences"`
	} `json:"evidence"`
}

type sbomHash struct {
	Algorithm string `json:"alg"`
	Content   string `json:"content"`
}

type sbomLicence struct {
	Licence struct {
		ID string `json:"id"`
	} `json:"license"`
	Expression string `json:"expression"`
}

type sbomProperty struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type sbomOccurrence struct {
	Location string `json:"location"`
}

type sbomDependency struct {
	Ref       string    `json:"ref"`
	DependsOn [1]string `json:"dependsOn"`
}

// asserted leaves out the words with which SPDX says that it has no value.
func asserted(value string) string {
	if value == "NOASSERTION" || value == "NONE" {
		return ""
	}
	return value
}

var spdxHashNames = map[string]string{"SHA1": "SHA-1", "SHA256": "SHA-256", "SHA384": "SHA-384", "SHA512": "SHA-512"}

func (p *spdxPackage) component() *sbomComponent {
	c := &sbomComponent{
		Ref: p.ID, Type: strings.ToLower(strings.ReplaceAll(p.Purpose, "_", "-")), Name: p.Name, Version: asserted(string(p.Version)),
		Description: p.Description, Copyright: asserted(p.Copyright),
	}
	_, c.Supplier.Name, _ = strings.Cut(p.Supplier, ": ") // After "Person" or "Organization".
	for _, sum := range p.Checksums {
		c.Hashes = append(c.Hashes, sbomHash{cmp.Or(spdxHashNames[sum.Algorithm], sum.Algorithm), sum.Value})
	}
	if licence := cmp.Or(asserted(p.Concluded), asserted(p.Declared)); strings.Contains(licence, " ") {
		c.Licences = []sbomLicence{{Expression: licence}}
	} else if licence != "" {
		c.Licences = make([]sbomLicence, 1)
		c.Licences[0].Licence.ID = licence
	}
	for _, reference := range p.References {
		switch reference.Kind {
		case "purl":
			c.PURL = cmp.Or(c.PURL, reference.Locator)
		case "cpe23Type", "cpe22Type":
			c.CPE = cmp.Or(c.CPE, reference.Locator)
		}
	}
	for _, annotation := range p.Annotations {
		if name, value, found := strings.Cut(annotation.Comment, ": "); found && strings.HasPrefix(annotation.Annotator, "Tool: trivy") {
			c.Properties = append(c.Properties, sbomProperty{trivyProperty + name, value})
		}
	}
	c.addSourceInfo(p.SourceInfo)
	return c
}

// addSourceInfo reads the sentences in which Syft and Trivy say where they found a package, and Trivy names
// a system package's source package. Distributions publish their advisories under that name.
func (c *sbomComponent) addSourceInfo(info string) {
	switch lead, value, _ := strings.Cut(info, ": "); {
	case lead == "built package from":
		name, version, _ := strings.Cut(value, " ")
		c.Properties = append(c.Properties, sbomProperty{trivyProperty + "SrcName", name}, sbomProperty{trivyProperty + "SrcVersion", version})
	case lead == "package found in", strings.HasPrefix(lead, "acquired package info from"):
		for path := range strings.SplitSeq(value, ", ") {
			if len(c.Evidence.Occurrences) < maxListed {
				// Syft's paths begin with a slash, which stands for the folder that it scanned.
				c.Evidence.Occurrences = append(c.Evidence.Occurrences, sbomOccurrence{strings.TrimPrefix(path, "/")})
			}
		}
	}
}

func (p *spdxPackage) sendAdvisories(d *document, c *sbomComponent) error {
	for _, reference := range p.References {
		if reference.Kind != "advisory" {
			continue
		}
		id := advisoryPattern().FindString(reference.Locator)
		draft := &finding.Draft{ListedInSBOM: true, Finding: finding.Finding{Scanner: "spdx", Rule: firstText(id, reference.Locator, unnamedRule), Metadata: finding.Metadata{
			Advisories: addIDs(nil, id), HelpURL: reference.Locator, Package: c.Name, Version: c.Version, PURL: c.PURL,
		}}}
		rate(draft)
		identifyPackage(draft)
		draft.Message = packageMessage(&draft.Metadata, draft.Rule, reference.Comment)
		if err := d.emitWithRule(draft, ""); err != nil {
			return err
		}
	}
	return nil
}
