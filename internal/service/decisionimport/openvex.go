package decisionimport

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vaglio/internal/model/finding"
	"vaglio/internal/service/export"
)

// openVEXStates leaves "affected" open: its action is free text, and as often a fix to come as an accepted risk.
var openVEXStates = map[text]finding.State{"not_affected": finding.FalsePositive, "fixed": finding.Fixed, "under_investigation": finding.NeedsReview}

type openVEXDocument struct {
	Context    text                   `json:"@context"`
	Author     text                   `json:"author"`
	Timestamp  text                   `json:"timestamp"`
	Statements list[openVEXStatement] `json:"statements"`
}

type openVEXStatement struct {
	Vulnerability openVEXItem    `json:"vulnerability"`
	Products      []*openVEXItem `json:"products"`
	// Subcomponents stood beside the products before version 0.2.
	Subcomponents []*openVEXItem `json:"subcomponents"`
	Status        text           `json:"status"`
	Justification text           `json:"justification"`
	Impact        text           `json:"impact_statement"`
	Action        text           `json:"action_statement"`
	Notes         text           `json:"status_notes"`
	Timestamp     text           `json:"timestamp"`
}

// openVEXItem is a vulnerability or a component. Before version 0.2 each was a string.
type openVEXItem struct {
	ID          text   `json:"@id"`
	Name        text   `json:"name"`
	Aliases     []text `json:"aliases"`
	Identifiers struct {
		PURL text `json:"purl"`
	} `json:"identifiers"`
	Subcomponents []*openVEXItem `json:"subcomponents"`
}

func (i *openVEXItem) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '{' {
		return i.ID.UnmarshalJSONFrom(decoder)
	}
	type plain openVEXItem
	return json.UnmarshalDecode(decoder, (*plain)(i))
}

// addTo keeps only the latest statement on each vulnerability and package, since that replaces the earlier ones.
func (d openVEXDocument) addTo(f *file) {
	issued := func(s openVEXStatement) time.Time {
		return *cmp.Or(parseTime(s.Timestamp), parseTime(d.Timestamp), new(time.Time))
	}
	slices.SortStableFunc(d.Statements, func(a, b openVEXStatement) int { return issued(a).Compare(issued(b)) })
	seen := map[[3]text]bool{}
	for _, s := range slices.Backward(d.Statements) {
		name := cmp.Or(s.Vulnerability.Name, s.Vulnerability.ID)
		e := entry{
			names: names(append([]text{name}, s.Vulnerability.Aliases...)...), state: cmp.Or(openVEXStates[s.Status], finding.Open),
			reason: justified(s.Justification, text(join("\n", s.Impact, s.Action, s.Notes))),
			source: "OpenVEX", by: string(d.Author), at: string(cmp.Or(s.Timestamp, d.Timestamp)),
		}
		if reason, own := strings.CutPrefix(string(s.Action), export.AcceptedRiskAction); own && s.Status == "affected" {
			e.state, e.reason = finding.AcceptedRisk, reason
		}
		for _, product := range s.Products {
			if product == nil || f.overfull {
				continue
			}
			packages := slices.Concat(product.Subcomponents, s.Subcomponents)
			if len(packages) == 0 {
				packages = []*openVEXItem{product}
			}
			for _, item := range packages {
				if key := [3]text{name, product.address(), item.address()}; item != nil && !seen[key] {
					seen[key], e.dependency = true, item.dependency(item == product)
					f.add(e)
				}
			}
		}
	}
}

func (i *openVEXItem) address() text {
	if i == nil {
		return ""
	}
	return cmp.Or(i.Identifiers.PURL, i.ID)
}

// dependency is empty for a product that is an image or no package at all: the statement is then about all of it.
func (i *openVEXItem) dependency(isProduct bool) dependency {
	address := string(i.address())
	isPackage := strings.HasPrefix(address, "pkg:") && !strings.HasPrefix(address, "pkg:oci/") && !strings.HasPrefix(address, "pkg:docker/")
	switch {
	case isPackage:
		return newDependency("", "", i.address())
	case isProduct:
		return dependency{}
	}
	return dependency{name: cmp.Or(address, "unnamed")}
}
