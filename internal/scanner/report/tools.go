package report

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"vaglio/internal/model/finding"
)

// knownTool is a tool whose SARIF name varies, or whose findings have one category.
type knownTool struct {
	scanner string
	// names begin the other names under which it appears.
	names    []string
	category finding.Category
}

var knownTools = []knownTool{
	{"semgrep", []string{"opengrep"}, ""},
	{"trivy", nil, ""},
	{"codeql", nil, ""},
	{"bandit", nil, ""},
	{"bearer", nil, ""},
	{"gosec", []string{"golang-security-checks"}, ""},
	{"njsscan", []string{"nodejsscan"}, ""},
	{"gitleaks", nil, finding.Secret},
	{"betterleaks", nil, finding.Secret},
	{"trufflehog", nil, finding.Secret},
	{"detect-secrets", nil, finding.Secret},
	{"ggshield", []string{"gitguardian"}, finding.Secret},
	{"secretlint", nil, finding.Secret},
	{"noseyparker", []string{"nosey-parker"}, finding.Secret},
	{"kingfisher", nil, finding.Secret},
	{"credscan", nil, finding.Secret},
	{"2ms", nil, finding.Secret},
	{"grype", []string{"anchore-grype", "anchore-container-vulnerability-report"}, finding.Vulnerability},
	{"osv-scanner", nil, finding.Vulnerability},
	{"dependency-check", []string{"owasp-dependency-check"}, finding.Vulnerability},
	{"govulncheck", nil, finding.Vulnerability},
	{"docker-scout", nil, finding.Vulnerability},
	{"snyk-container", nil, finding.Vulnerability},
	{"snyk-open-source", nil, finding.Vulnerability},
	{"snyk-code", []string{"snykcode"}, ""},
	{"snyk-iac", nil, finding.Configuration},
	{"checkov", []string{"bridgecrew"}, finding.Configuration},
	{"tfsec", []string{"defsec"}, finding.Configuration},
	{"kics", nil, finding.Configuration},
	{"terrascan", nil, finding.Configuration},
	{"tflint", nil, finding.Configuration},
	{"hadolint", nil, finding.Configuration},
	{"dockle", nil, finding.Configuration},
	{"kubescape", nil, finding.Configuration},
	{"kube-linter", nil, finding.Configuration},
	{"cfn-lint", nil, finding.Configuration},
	{"zizmor", nil, finding.Configuration},
	{"actionlint", nil, finding.Configuration},
	{"scorecard", nil, finding.Configuration},
}

// ScannerOf returns the scanner that a tool of that name is listed as.
func ScannerOf(toolName string) string { return toolNamed(toolName).scanner }

// toolNamed gives a tool's stable name: lower case, with hyphens between words and no version.
func toolNamed(name string) knownTool {
	parts := strings.Fields(strings.ToLower(withoutSecrets(name)))
	for i := len(parts) - 1; i > 0; i-- {
		if strings.Trim(parts[i], "v().0123456789") == "" {
			parts = slices.Delete(parts, i, i+1)
		}
	}
	slug := strings.Join(strings.FieldsFunc(strings.Join(parts, " "), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}), "-")
	begins := func(prefix string) bool { return strings.HasPrefix(slug+"-", prefix+"-") }
	for _, tool := range knownTools {
		if begins(tool.scanner) || slices.ContainsFunc(tool.names, begins) {
			return tool
		}
	}
	return knownTool{scanner: cmp.Or(slug, "sarif")}
}
