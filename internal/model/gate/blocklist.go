package gate

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/safetext"
)

const maxBlocklistEntries = 200

// InjectionCWEs are the weaknesses by which input becomes a command, a query, code or an object.
var InjectionCWEs = []int{77, 78, 88, 89, 90, 91, 94, 95, 502, 643, 917, 943, 1336}

// Blocklist names findings that fail the gate whatever the limits for their severity allow.
type Blocklist struct {
	Rules      []string           `json:"rules,omitempty"`
	CWEs       []int              `json:"cwes,omitempty"`
	Categories []finding.Category `json:"categories,omitempty"`
	// Injection adds findings in code with one of InjectionCWEs, from medium up. Below that, tools flag mere imports.
	Injection bool `json:"injection,omitzero"`
}

// Key is equal for equal lists, and empty for an empty one.
func (b Blocklist) Key() string {
	if len(b.Rules)+len(b.CWEs)+len(b.Categories) == 0 && !b.Injection {
		return ""
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %v %q %v", b.Rules, b.CWEs, b.Categories, b.Injection))
	return hex.EncodeToString(sum[:8])
}

func (b Blocklist) check() error {
	if len(b.Rules)+len(b.CWEs)+len(b.Categories) > maxBlocklistEntries {
		return fault.InvalidRequest.New("At most %d rules, CWEs and categories can always block.", maxBlocklistEntries)
	}
	for _, rule := range b.Rules {
		if rule == "" || rule != strings.TrimSpace(rule) || safetext.Fit(rule, finding.MaxName) != rule {
			return fault.InvalidRequest.New("%.80q is not a rule's id.", rule)
		}
	}
	if at := slices.IndexFunc(b.CWEs, func(cwe int) bool { return cwe < 1 }); at >= 0 {
		return fault.InvalidRequest.New("%d is not a CWE's number.", b.CWEs[at])
	}
	for _, category := range b.Categories {
		if !slices.Contains(finding.Categories, category) {
			return fault.InvalidRequest.New("%.40q is not a category; use secret, vulnerability, code, configuration or licence.", category)
		}
	}
	return nil
}

func blockedReason(count int, which string, onlyNew bool) Reason {
	return Reason{Code: "always_blocked", Message: plural(count, which+"finding") + " of a kind that the policy always blocks.", Filter: filter("always_blocked", "true", onlyNew)}
}
