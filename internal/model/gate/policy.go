package gate

import (
	"strings"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/safetext"
)

const maxRequiredScanners = 50

// Policy is what a project lets through.
type Policy struct {
	Off bool `json:"off"`
	// Most is the most findings allowed per severity. A severity that is absent has no limit.
	Most          map[finding.Severity]int `json:"most"`
	FailOnSecrets bool                     `json:"fail_on_secrets"`
	// FailOnExploited fails on any finding in the catalogue of known exploited vulnerabilities, whatever its severity.
	FailOnExploited bool `json:"fail_on_exploited,omitzero"`
	// OnlyNew counts only new findings on branches other than the default one.
	OnlyNew          bool      `json:"only_new"`
	RequiredScanners []string  `json:"required_scanners"`
	AlwaysBlock      Blocklist `json:"always_block,omitzero"`
	// FailOnOverdue fails the default branch while an alert that counts there is past its due date.
	FailOnOverdue bool `json:"fail_on_overdue,omitzero"`
	// MaxAcceptanceDays is the longest that a new acceptance or exemption may last. Zero is no limit.
	MaxAcceptanceDays int `json:"max_acceptance_days,omitzero"`
}

// DefaultPolicy allows no critical finding, no high one and no secret.
func DefaultPolicy() Policy {
	return Policy{Most: map[finding.Severity]int{finding.Critical: 0, finding.High: 0}, FailOnSecrets: true, RequiredScanners: []string{}}
}

// Check refuses a policy that could not mean what its author thinks.
func (p Policy) Check() error {
	for severity, most := range p.Most {
		if severity.Rank() < 0 {
			return fault.InvalidRequest.New("%q is not a severity; use critical, high, medium, low or info.", severity)
		}
		if most < 0 {
			return fault.InvalidRequest.New("The limit for %s findings is negative; leave it out to allow any number.", severity)
		}
	}
	if p.MaxAcceptanceDays < 0 || p.MaxAcceptanceDays > maxDays {
		return fault.InvalidRequest.New("The longest acceptance is from 1 to %d days, or 0 for no limit.", maxDays)
	}
	if err := p.AlwaysBlock.check(); err != nil {
		return err
	}
	if len(p.RequiredScanners) > maxRequiredScanners {
		return fault.InvalidRequest.New("A policy can require at most %d scanners.", maxRequiredScanners)
	}
	for _, scanner := range p.RequiredScanners {
		if scanner == "" || scanner != strings.TrimSpace(scanner) || safetext.Fit(scanner, finding.MaxName) != scanner {
			return fault.InvalidRequest.New("%q is not a scanner's name.", scanner)
		}
	}
	return nil
}
