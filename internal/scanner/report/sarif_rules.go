package report

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/pipe"
)

// sarifRule is what results need of their rule. Its help goes to the sink and is not kept.
type sarifRule struct {
	id, title, helpURL string
	level              finding.Severity
	rating             word
	category           finding.Category
	cwe                []int
	messages           map[string]sarifText
	// pkg is the package that a dependency scanner's rule is about.
	pkg *finding.Metadata
}

type sarifText struct {
	Text     string `json:"text"`
	Markdown string `json:"markdown"`
}

// sarifDescription is a rule's sarifText, which is left out where it has another shape.
type sarifDescription struct {
	Text     word `json:"text"`
	Markdown word `json:"markdown"`
}

func (t *sarifDescription) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '{' {
		return decoder.SkipValue()
	}
	type fields sarifDescription
	return json.UnmarshalDecode(decoder, (*fields)(t))
}

func (t *sarifDescription) richest() string { return firstText(string(t.Markdown), string(t.Text)) }

type sarifProperties struct {
	SecuritySeverity word  `json:"security-severity"`
	Tags             words `json:"tags"`
	CWE              words `json:"cwe"`
	PURLs            words `json:"purls"`
	CVSS3            word  `json:"cvssv3_baseScore"`
	CVSS2            word  `json:"cvssv2_score"`
	// Gitleaks 7 wrote these.
	Commit   word `json:"commit"`
	Offender word `json:"offender"`
	// Vaglio's own export says here what SARIF has no field for.
	Severity word `json:"vaglio/severity"`
	Category word `json:"vaglio/category"`
	URL      word `json:"vaglio/url"`
}

// rating returns the best score that the properties have. Tools write a CVSS score that they lack as zero.
func (p *sarifProperties) rating() word {
	for i, rating := range [...]word{p.SecuritySeverity, p.CVSS3, p.CVSS2} {
		if score, ok := rating.score(); ok && (i == 0 || score > 0) {
			return rating
		}
	}
	return ""
}

func (p *sarifProperties) addCWEs(list []int) []int {
	for _, id := range p.CWE {
		list = addCWE(list, string(id))
	}
	for _, tag := range p.Tags {
		if strings.Contains(strings.ToLower(string(tag)), "cwe") {
			list = addCWE(list, string(tag))
		}
	}
	return list
}

type sarifDescriptor struct {
	ID       word                 `json:"id"`
	GUID     string               `json:"guid"`
	Name     word                 `json:"name"`
	Short    sarifDescription     `json:"shortDescription"`
	Full     sarifDescription     `json:"fullDescription"`
	Help     sarifDescription     `json:"help"`
	HelpURI  word                 `json:"helpUri"`
	Messages map[string]sarifText `json:"messageStrings"`
	Default  struct {
		Level string `json:"level"`
	} `json:"defaultConfiguration"`
	Relationships few[struct {
		Target sarifRuleReference `json:"target"`
	}] `json:"relationships"`
	Properties sarifProperties `json:"properties"`
}

type sarifRuleReference struct {
	ID        string `json:"id"`
	GUID      string `json:"guid"`
	Index     index  `json:"index"`
	Component struct {
		Name  string `json:"name"`
		GUID  string `json:"guid"`
		Index index  `json:"index"`
	} `json:"toolComponent"`
}

// addCWE appends the weakness that a reference into the CWE taxonomy names.
func (r *sarifRuleReference) addCWE(list []int) []int {
	if strings.EqualFold(r.Component.Name, "CWE") || strings.HasPrefix(r.ID, "CWE-") {
		return addCWE(list, r.ID)
	}
	return list
}

// readRules reads a component's list of rules. One core decodes while another describes.
func (r *sarifRun) readRules(d *document, c *sarifComponent) error {
	c.byID = map[string]index{}
	describing := pipe.Relay[sarifDescriptor]{Use: func(e *sarifDescriptor) error { return r.describe(c, e) }}
	err := entries(d, func(e *sarifDescriptor) error { return describing.Pass(e, int(d.decoder.InputOffset()-d.entry)) })
	return cmp.Or(describing.Finish(), err)
}

func (r *sarifRun) describe(c *sarifComponent, e *sarifDescriptor) error {
	rule := sarifRule{
		id: string(e.ID), title: firstText(string(e.Short.Text), string(e.Name), string(e.ID)), helpURL: string(e.HelpURI),
		level: severityOfLabel(e.Default.Level), rating: e.Properties.rating(),
		cwe: e.Properties.addCWEs(nil), messages: e.Messages,
	}
	for _, relationship := range e.Relationships {
		rule.cwe = relationship.Target.addCWE(rule.cwe)
	}
	if rule.category = r.classify(rule.id, e.Properties.Tags, rule.cwe); rule.category == finding.Vulnerability {
		rule.pkg = packageOfRule(e)
	}
	c.rules = append(c.rules, rule)
	for _, key := range [...]string{rule.id, e.GUID} {
		if key != "" && c.byID[key] == 0 {
			c.byID[key] = index(len(c.rules))
		}
	}
	if err := r.keep(ruleRow + len(rule.id) + len(e.GUID) + len(rule.title) + len(rule.helpURL) + len(rule.rating) + messageBytes(rule.messages)); err != nil || rule.id == "" {
		return err
	}
	return r.sink.Rule(finding.Rule{
		Scanner: r.tool.scanner, ID: r.ruleName(rule.id, &rule), Title: rule.title, Help: joinTexts("\n\n", e.Full.richest(), e.Help.richest()),
	})
}

// findRule resolves a reference by index, id, GUID or the parent of a hierarchical id.
func (r *sarifRun) findRule(ref sarifRuleReference) (*sarifComponent, *sarifRule) {
	c := cmp.Or(at(r.extensions, ref.Component.Index), &r.driver)
	if wanted := ref.Component; wanted.Index == 0 && wanted.Name+wanted.GUID != "" {
		for i := range r.extensions[:min(len(r.extensions), maxListed)] {
			if e := &r.extensions[i]; e.name == wanted.Name && e.name != "" || e.guid == wanted.GUID && e.guid != "" {
				c = e
			}
		}
	}
	// Some tools write index 0 for every result, so an index must agree with the id.
	if rule := at(c.rules, ref.Index); rule != nil && (ref.ID == "" || ref.ID == rule.id || strings.HasPrefix(ref.ID, rule.id+"/")) {
		return c, rule
	}
	parent := ref.ID[:max(0, strings.LastIndexByte(ref.ID, '/'))]
	for _, key := range [...]string{ref.ID, ref.GUID, parent} {
		if rule := at(c.rules, c.byID[key]); rule != nil {
			return c, rule
		}
		for i := range r.extensions[:min(len(r.extensions), maxListed)] {
			if e := &r.extensions[i]; e.byID[key] != 0 {
				return e, at(e.rules, e.byID[key])
			}
		}
	}
	return c, nil
}
