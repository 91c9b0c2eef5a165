package report

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"vaglio/internal/model/finding"
)

var advisoryPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:(?:CVE|GO|PYSEC|RUSTSEC|OSV|MAL)-\d{4}-\d+|GHSA(?:-[0-9a-z]{4}){3}|SNYK-[A-Z0-9-]+-\d+)`)
})

// classify gives a rule's category from its tags, its id and what the tool is known to look for.
func (r *sarifRun) classify(id string, tags words, weaknesses []int) finding.Category {
	switch lower := strings.ToLower(id); {
	case r.tool.category == finding.Secret, r.tool.scanner == "gosec" && id == gosecCredentials, r.tool.scanner == "bandit" && isBanditPassword(id):
		return finding.Secret
	case strings.HasPrefix(lower, "snyk:lic:"), strings.HasPrefix(lower, "bc_lic_"):
		return finding.Licence
	case lower != id && strings.Contains(id, "-") && advisoryPattern().MatchString(id) && r.tool.scanner != "semgrep", strings.HasPrefix(id, "CKV_CVE_"):
		return finding.Vulnerability
	}
	for _, tag := range tags {
		switch strings.ToLower(string(tag)) {
		case "secret", "secrets":
			return finding.Secret
		case "license", "licence":
			return finding.Licence
		case "misconfiguration", "iac":
			return finding.Configuration
		case "vulnerability":
			if r.tool.scanner == "trivy" { // Elsewhere it is also said of code.
				return finding.Vulnerability
			}
		}
	}
	if r.tool.category != finding.Vulnerability && r.isSecretRule(id, weaknesses) {
		return finding.Secret
	}
	return cmp.Or(r.tool.category, categoryOfCodeRule(id))
}

// categoryOfCodeRule tells rules for infrastructure from rules for code by Semgrep's naming.
func categoryOfCodeRule(id string) finding.Category {
	switch language, _, _ := strings.Cut(id, "."); language {
	case "terraform", "dockerfile", "yaml":
		return finding.Configuration
	}
	return finding.Code
}
