package report

import (
	"cmp"

	"vaglio/internal/model/apitype"
)

type sarifResult struct {
	RuleID        string                  `json:"ruleId"`
	RuleIndex     index                   `json:"ruleIndex"`
	Rule          sarifRuleReference      `json:"rule"`
	Kind          string                  `json:"kind"`
	Level         string                  `json:"level"`
	BaselineState string                  `json:"baselineState"`
	Message       sarifMessage            `json:"message"`
	Locations     few[sarifLocation]      `json:"locations"`
	Related       few[sarifLocation]      `json:"relatedLocations"`
	Target        sarifArtifact           `json:"analysisTarget"`
	Taxa          few[sarifRuleReference] `json:"taxa"`
	CodeFlows     first[struct {
		ThreadFlows first[struct {
			Locations few[sarifFlowStep] `json:"locations"`
		}] `json:"threadFlows"`
	}] `json:"codeFlows"`
	Suppressions few[struct {
		Status string `json:"status"`
		// State is the name that drafts of SARIF 2.1.0 had for Status.
		State string `json:"state"`
	}] `json:"suppressions"`
	Fingerprints struct {
		Commit word `json:"commitSha"`
		Line   word `json:"primaryLocationLineHash"`
		Column word `json:"primaryLocationStartColumnFingerprint"`
	} `json:"partialFingerprints"`
	Properties sarifProperties    `json:"properties"`
	Added      *apitype.AddedCode `json:"vaglioCode"`
}

type sarifFlowStep struct {
	Location sarifLocation `json:"location"`
}

type sarifLocation struct {
	Physical struct {
		Artifact sarifArtifact `json:"artifactLocation"`
		Region   sarifRegion   `json:"region"`
		Context  sarifRegion   `json:"contextRegion"`
	} `json:"physicalLocation"`
	Logical first[struct {
		Name     string `json:"name"`
		FullName string `json:"fullyQualifiedName"`
	}] `json:"logicalLocations"`
	Message sarifMessage `json:"message"`
}

type sarifRegion struct {
	StartLine   ordinal `json:"startLine"`
	StartColumn ordinal `json:"startColumn"`
	EndLine     ordinal `json:"endLine"`
	EndColumn   ordinal `json:"endColumn"`
	Snippet     struct {
		Text string `json:"text"`
	} `json:"snippet"`
}

func (l *sarifLocation) logicalName() string {
	if len(l.Logical) == 0 {
		return ""
	}
	return cmp.Or(l.Logical[0].FullName, l.Logical[0].Name)
}

// code returns the lines of the region, cut from the context if need be.
func (l *sarifLocation) code() string {
	region, context := &l.Physical.Region, &l.Physical.Context
	if region.Snippet.Text != "" || context.Snippet.Text == "" {
		return region.Snippet.Text
	}
	return cmp.Or(linesOf(context.Snippet.Text, int32(context.StartLine), int32(region.StartLine), int32(region.EndLine)), context.Snippet.Text)
}

func (e *sarifResult) isEmpty() bool {
	return e.RuleID == "" && e.RuleIndex == 0 && e.Rule == sarifRuleReference{} && e.Message.Text == "" && e.Message.Markdown == "" && e.Message.ID == ""
}

func (e *sarifResult) flow() []sarifFlowStep {
	if len(e.CodeFlows) == 0 || len(e.CodeFlows[0].ThreadFlows) == 0 {
		return nil
	}
	return e.CodeFlows[0].ThreadFlows[0].Locations
}

func (e *sarifResult) allLocations(yield func(*sarifLocation) bool) {
	for _, list := range [...][]sarifLocation{e.Locations, e.Related} {
		for i := range list {
			if !yield(&list[i]) {
				return
			}
		}
	}
	for i, steps := 0, e.flow(); i < len(steps) && yield(&steps[i].Location); {
		i++
	}
}
