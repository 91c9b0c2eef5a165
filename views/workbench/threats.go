package workbench

import (
	"fmt"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/alert"
)

// epssSteps are the least probabilities that the menus offer.
var epssSteps = []float64{0.5, 0.1, 0.01}

const epssChip = "EPSS from %v"

var sorts = []struct {
	by    apitype.Sort
	label string
}{{"", "Worst severity first"}, {apitype.SortExploited, "Known exploited first"}, {apitype.SortEPSS, "Highest EPSS first"}}

func sortChoices[P interface{ URL() string }](current apitype.Sort, sorted func(apitype.Sort) P) (choices []choice) {
	for _, sort := range sorts {
		choices = append(choices, choice{sort.label, sorted(sort.by), sort.by == current, uncounted})
	}
	return choices
}

func (p InboxPlace) threatChoices() []choice {
	choices := []choice{p.switched(markLabels[alert.ByExploited], alert.ByExploited, alert.Yes)}
	for _, least := range epssSteps {
		choices = append(choices, p.switched(fmt.Sprintf(epssChip, least), alert.ByMinEPSS, fmt.Sprint(least)))
	}
	return choices
}

func (p Place) epssChoices() (choices []choice) {
	for _, least := range epssSteps {
		to, chosen := p.Top(), p.Filter.MinEPSS == least
		to.Filter.MinEPSS = when(!chosen, least)
		choices = append(choices, choice{fmt.Sprintf(epssChip, least), to, chosen, uncounted})
	}
	return choices
}

func (b *View) hasVulnerabilities() bool {
	return b.count(facet.Category, string(finding.Vulnerability)) > 0
}

// epssNote is what a row of a sorted list says of its score.
func epssNote(by apitype.Sort, threat apitype.Threat) string {
	return when(by != "" && threat.EPSS > 0, "EPSS "+apitype.FormatEPSS(threat.EPSS)+" · ")
}
