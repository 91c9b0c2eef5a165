package gate

import (
	"fmt"

	"vaglio/internal/model/finding"
)

// gapsNamed is how many of a scanner's gaps get a reason of their own.
const gapsNamed = 5

// gapReasons says of each gap that nobody accepted what was not checked, and how to mend that.
func gapReasons(open []finding.Gap) []Reason {
	var reasons []Reason
	for i, gap := range open {
		if i == gapsNamed {
			return append(reasons, Reason{Code: "scan_partial", Message: "The Coverage tab lists " + plural(len(open)-gapsNamed, "more gap") + "."})
		}
		reasons = append(reasons, Reason{Code: "scan_partial", Message: fmt.Sprintf("%s %s (Gap %s)", gap.Detail, gap.Remedy, gap.Name)})
	}
	return reasons
}
