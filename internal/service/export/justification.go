package export

import (
	"strings"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
)

// justification is why a product is not affected, in the words of both formats.
type justification struct{ cycloneDX, openVEX string }

// justifications pairs each word of one format with the nearest of the other. The first pair with a word counts.
var justifications = []justification{
	{"code_not_present", "vulnerable_code_not_present"},
	{"code_not_present", "component_not_present"},
	{"code_not_reachable", "vulnerable_code_not_in_execute_path"},
	{"requires_environment", "vulnerable_code_cannot_be_controlled_by_adversary"},
	{"requires_configuration", "vulnerable_code_cannot_be_controlled_by_adversary"},
	{"requires_dependency", "vulnerable_code_not_in_execute_path"},
	{"protected_by_mitigating_control", "inline_mitigations_already_exist"},
	{"protected_by_compiler", "inline_mitigations_already_exist"},
	{"protected_at_runtime", "inline_mitigations_already_exist"},
	{"protected_at_perimeter", "vulnerable_code_cannot_be_controlled_by_adversary"},
}

// justificationIn reads the word before a reason's first colon, as in "code_not_reachable: Only the tests call it."
func justificationIn(reason string) (justification, bool) {
	word, _, _ := strings.Cut(reason, ":")
	for _, known := range justifications {
		if word == known.cycloneDX || word == known.openVEX {
			return known, true
		}
	}
	return justification{}, false
}

// HasJustification reports whether a reason begins with a VEX justification.
func HasJustification(reason string) bool {
	_, found := justificationIn(reason)
	return found
}

// justificationOf returns why a finding does not affect the product. Only a false positive says that it does not.
func justificationOf(f *apitype.Finding) (justification, bool) {
	if f.State != finding.FalsePositive {
		return justification{}, false
	}
	return justificationIn(f.Decision.Reason)
}
