package report

import (
	"cmp"
	"slices"

	"vaglio/internal/model/finding"
)

func (r *sarifRun) send(e *sarifResult) error {
	if e.Kind == "pass" || e.Kind == "notApplicable" || e.Kind == "informational" || e.BaselineState == "absent" {
		return nil
	}
	ref := e.Rule
	ref.ID, ref.Index = cmp.Or(e.RuleID, ref.ID), cmp.Or(ref.Index, e.RuleIndex)
	component, rule := r.findRule(ref)
	if rule == nil {
		rule = r.unlistedRule(ref.ID)
	}
	draft := &r.draft
	*draft = finding.Draft{}
	draft.Scanner, draft.Rule, draft.Category = r.tool.scanner, r.ruleName(firstText(ref.ID, rule.id, unnamedRule), rule), rule.category
	draft.Message = firstText(r.text(&e.Message, rule, component), rule.title)
	draft.Metadata.HelpURL, draft.Metadata.CWE = rule.helpURL, e.Properties.addCWEs(slices.Clip(rule.cwe))
	for i := range e.Taxa {
		draft.Metadata.CWE = e.Taxa[i].addCWE(draft.Metadata.CWE)
	}
	for _, suppression := range e.Suppressions {
		status := cmp.Or(suppression.Status, suppression.State)
		if draft.SuppressedInSource = status == "" || status == "accepted"; !draft.SuppressedInSource {
			break
		}
	}
	e.rate(draft, rule)
	r.place(e, rule, component)
	if e.Properties.URL != "" {
		draft.Path = r.webPath(string(e.Properties.URL))
	}
	draft.ToolLineHash = r.lineHash(e)
	if r.tool.scanner == "grype" && r.target.image == "" {
		r.target.image = imageInGrypeMessage(draft.Message)
	}
	if own := finding.Category(e.Properties.Category); draft.Category != finding.Secret && slices.Contains(finding.Categories, own) {
		draft.Category = own
	}
	switch draft.Category {
	case finding.Secret:
		r.identifySecret(e)
	case finding.Vulnerability:
		r.identifyPackage(e, rule)
	case finding.Code, finding.Configuration, finding.Licence:
	}
	if own := finding.Severity(e.Properties.Severity); own.Rank() >= 0 {
		draft.Severity = own
	}
	takeAddedCode(draft, e.Added)
	return r.emit(draft)
}

// unlistedRule stands in for a rule that the tool did not describe.
func (r *sarifRun) unlistedRule(id string) *sarifRule {
	rule := r.unlisted[id]
	if rule == nil {
		rule = &sarifRule{category: r.classify(id, nil, nil)}
		r.unlisted.remember(id, rule)
	}
	return rule
}

func (e *sarifResult) rate(draft *finding.Draft, rule *sarifRule) {
	ofRule := rule.rating
	if e.Properties.Severity != "" {
		ofRule = "" // In Vaglio's own export, a rule's score only stands for the severity of its worst result.
	}
	for _, rating := range [...]word{e.Properties.rating(), ofRule} {
		if score, ok := rating.score(); ok {
			draft.Severity, draft.Metadata.Score = finding.SeverityOfScore(score), score
			return
		}
	}
	if draft.Severity = severityOfLabel(e.Level); draft.Severity != "" {
		return
	}
	if draft.Severity = cmp.Or(rule.level, finding.Medium); e.Kind == "review" || e.Kind == "open" {
		draft.Severity = finding.Info
	}
}

// place fills in the position, snippet, further locations and flow.
func (r *sarifRun) place(e *sarifResult, rule *sarifRule, component *sarifComponent) {
	draft := &r.draft
	step := func(l *sarifLocation) finding.Step {
		message := firstText(r.text(&l.Message, rule, component), l.logicalName())
		return finding.Step{Path: r.places.path(l.Physical.Artifact), Line: int32(l.Physical.Region.StartLine), Message: message}
	}
	for _, list := range [...][]sarifLocation{e.Locations[min(1, len(e.Locations)):], e.Related} {
		for i := range list {
			draft.Metadata.Related = append(draft.Metadata.Related, step(&list[i]))
		}
	}
	for i, steps := 0, e.flow(); i < len(steps); i++ {
		draft.Metadata.Flow = append(draft.Metadata.Flow, step(&steps[i].Location))
	}
	if len(e.Locations) == 0 {
		draft.Path = r.places.path(e.Target)
		return
	}
	l := &e.Locations[0]
	region, context := &l.Physical.Region, &l.Physical.Context
	draft.Path, draft.Snippet = r.places.path(l.Physical.Artifact), region.Snippet.Text
	draft.Line, draft.Column, draft.EndLine = int32(region.StartLine), int32(region.StartColumn), int32(region.EndLine)
	if context.Snippet.Text != "" {
		// The context is shown, but edits around the finding must not change its identity.
		draft.Content, draft.Snippet, draft.SnippetLine = l.code(), context.Snippet.Text, int32(context.StartLine)
	}
	if draft.Snippet == semgrepPlaceholder {
		draft.Snippet = ""
	}
	if name := l.logicalName(); name != "" && draft.Snippet == "" {
		draft.Content = name + "\n" + withoutPositions(draft.Message)
		if draft.Path == "" {
			draft.Metadata.Related = slices.Insert(draft.Metadata.Related, 0, finding.Step{Message: name})
		}
	}
}
