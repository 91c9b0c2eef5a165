package report

import (
	"cmp"
	"html"
	"strings"

	"vaglio/internal/model/finding"
)

var zapFormat = format{
	name:  "zap",
	marks: []string{"/site /@version", "/site /@programName", "/site/*/alerts", "/site/alerts"},
	read:  readZAP,
}

// zapAlert is one rule's result on one site, with a list of the requests that showed it.
type zapAlert struct {
	plugin, variant, name, oldName, risk, confidence, description, solution, reference, cwe word
	instances                                                                               []zapInstance
}

type zapInstance struct {
	URI       string `json:"uri"`
	Method    string `json:"method"`
	Parameter string `json:"param"`
	Evidence  string `json:"evidence"`
}

// zapInsight is a remark on how the scan went, from ZAP 2.17 on.
type zapInsight struct {
	Key         word `json:"key"`
	Level       word `json:"level"`
	Description word `json:"description"`
	Statistic   word `json:"statistic"`
}

func readZAP(d *document) error {
	coverage, sites := finding.Coverage{Scanner: "zap"}, targetSet{}
	err := d.listing("site", &coverage, func() error {
		return d.oneOrMany(func() error { return readZAPSite(d, sites) })
	}, func(key string) error {
		switch key {
		case "@version":
			return d.decode((*word)(&coverage.Version))
		case "afPlanErrors":
			return entries(d, func(problem *word) error {
				coverage.Problems = addNotes(coverage.Problems, firstText(maskEvidence(string(*problem)), "The plan failed."))
				return nil
			})
		case "insights":
			return entries(d, func(e *zapInsight) error {
				if e.Level == "High" || e.Key == "insight.network.failure" && e.Statistic == "100" {
					coverage.Problems = addNotes(coverage.Problems, joinTexts(": ", string(cmp.Or(e.Description, e.Key, "The scan was stopped")), string(e.Statistic)))
				}
				return nil
			})
		}
		return nil
	})
	if len(sites) == 0 {
		d.noteNoFiles(&coverage)
	}
	coverage.Target = cmp.Or(sites.String(), unnamedSite)
	d.cover(coverage)
	return err
}

func readZAPSite(d *document, sites targetSet) error {
	var name string
	listed := false
	err := d.object(func(key string) error {
		switch key {
		case "@name":
			return d.decode(&name)
		case "alerts":
			listed = true
			return d.array(func() error { return readZAPAlert(d) })
		}
		return nil
	})
	if err == nil && !listed {
		return d.missing("alerts")
	}
	sites.add(d.siteTarget(name))
	return cmp.Or(err, d.keep(smallRow))
}

// readZAPAlert takes one instance at a time, since each may come with a whole request and response.
func readZAPAlert(d *document) error {
	defer d.release(d.kept)
	var a zapAlert
	fields := map[string]*word{
		"pluginid": &a.plugin, "alertRef": &a.variant, "name": &a.name, "alert": &a.oldName, "riskcode": &a.risk, "confidence": &a.confidence,
		"desc": &a.description, "solution": &a.solution, "reference": &a.reference, "cweid": &a.cwe,
	}
	err := d.object(func(key string) error {
		if field := fields[key]; field != nil {
			return d.decode(field)
		}
		if key != "instances" {
			return nil
		}
		return entries(d, func(e *zapInstance) error {
			a.instances = append(a.instances, *e)
			return d.keep(smallRow + len(e.URI) + len(e.Method) + len(e.Parameter) + len(e.Evidence))
		})
	})
	if err != nil {
		return err
	}
	return a.send(d)
}

var zapRisks = map[word]string{"0": "info", "1": "low", "2": "medium", "3": "high"}

func (a *zapAlert) send(d *document) error {
	const falsePositive = "0"
	rule := firstText(string(a.variant), string(a.plugin))
	if rule == "" {
		return d.missing("pluginid")
	}
	if len(a.instances) == 0 {
		a.instances = []zapInstance{{}}
	}
	title := firstText(string(a.name), string(a.oldName), rule)
	help := joinTexts("\n\n", paragraphs(a.description), paragraphs(a.solution), paragraphs(a.reference))
	for _, instance := range a.instances {
		draft := &finding.Draft{Finding: finding.Finding{
			Scanner: "zap", Rule: rule, Severity: severityOrHigh(zapRisks[a.risk]), SuppressedInSource: a.confidence == falsePositive,
			Metadata: finding.Metadata{CWE: cwes(a.cwe)},
		}}
		webRequest{instance.URI, instance.Method, instance.Parameter, instance.Evidence}.identify(d.reading, draft, title)
		if err := d.emitWithRule(draft, title, help); err != nil {
			return err
		}
	}
	return nil
}

var paragraphTags = strings.NewReplacer("<p>", "", "</p>", "\n\n")

// paragraphs turns ZAP's texts, which are HTML paragraphs, into plain ones.
func paragraphs(text word) string { return html.UnescapeString(paragraphTags.Replace(string(text))) }
