package apitype

import (
	"math"
	"strconv"

	"vaglio/internal/model/fault"
)

// Threat is what the active advisory data says about the exploitation of a vulnerability.
type Threat struct {
	// Exploited says that CISA's catalogue lists it as known to be exploited.
	Exploited bool `json:"exploited,omitzero"`
	// EPSS is the estimated probability of exploitation in the next 30 days, or 0 if there is no estimate.
	EPSS float64 `json:"epss,omitzero"`
}

// ParseEPSS reads a probability, and reports whether it is one.
func ParseEPSS(text string) (float64, bool) {
	probability, err := strconv.ParseFloat(text, 64)
	return probability, err == nil && probability >= 0 && probability <= 1
}

// FormatEPSS words a probability as a percentage.
func FormatEPSS(probability float64) string {
	if probability < 0.001 {
		return "<0.1%"
	}
	return strconv.FormatFloat(100*probability, 'f', 1, 64) + "%"
}

// Sort puts the greatest threats first in a list. Ties keep the list's usual order, which is all that the empty Sort gives.
type Sort string

// The sorts.
const (
	// SortExploited puts the known exploited first, and then goes by EPSS.
	SortExploited Sort = "exploited"
	SortEPSS      Sort = "epss"
)

// ParseSort checks a sort's name.
func ParseSort(name string) (Sort, error) {
	if sort := Sort(name); sort == "" || sort == SortExploited || sort == SortEPSS {
		return sort, nil
	}
	return "", fault.InvalidRequest.New("sort takes %s or %s, not %.40q.", SortExploited, SortEPSS, name)
}

// epssSteps is finer than the five decimals with which EPSS is published.
const epssSteps = 1_000_000

// Rank is lower for a threat that comes earlier. It is 0 for one that the sort does not move, and otherwise negative.
func (s Sort) Rank(threat Threat) int64 {
	if s == "" {
		return 0
	}
	rank := -int64(math.Round(threat.EPSS * epssSteps))
	if s == SortExploited && threat.Exploited {
		rank -= epssSteps + 1
	}
	return rank
}
