//go:build engines

package engine_test

import (
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine"
)

const (
	openGroup = `#trivy:ignore:*
resource "aws_security_group" "open" {
  #checkov:skip=CKV_AWS_24:fine
  ingress {
    from_port   = 22
    to_port     = 22
    protocol    = "tcp"
    cidr_blocks = ["0.0.0.0/0"] #tfsec:ignore:*
  }
}
`
	privilegedPod = `apiVersion: v1
kind: Pod
metadata:
  name: a
  annotations:
    checkov.io/skip1: CKV_K8S_16=fine
spec:
  containers:
    - name: a
      image: a
      securityContext:
        privileged: true
`
	injection = `on: issues
jobs:
  a:
    runs-on: ubuntu-latest
    steps:
      - run: echo "${{ github.event.issue.title }}" # zizmor: ignore[template-injection]
`
)

// Each tree tries every way that the real program offers to silence it, and holds one file that it cannot parse.
func TestPresetsAgainstTheRealPrograms(t *testing.T) {
	for name, c := range map[string]struct {
		tree    files
		places  []string
		snippet string
		broken  string
	}{
		"trivy": {
			files{"dev/main.tf": openGroup, ".trivyignore": "AWS-0107\n", "trivy.yaml": "severity: [UNKNOWN]\n", "bad/main.tf": "a = = b\n"},
			[]string{"AWS-0107 dev/main.tf:8"}, "#tfsec:ignore:*", "bad/main.tf",
		},
		"checkov": {
			files{".infra/main.tf": openGroup, "pod.yaml": privilegedPod, ".checkov.yml": "skip-check: [CKV_AWS_24]\n", "bad/main.tf": "a = = b\n"},
			[]string{"CKV_AWS_24 .infra/main.tf:2", "CKV_K8S_16 pod.yaml:1"}, "#checkov:skip=", "bad/main.tf",
		},
		"bandit": {
			files{".github/run.py": "import os\nos.system(input())  # nosec\n", ".bandit": "[bandit]\nskips = B605\n", "bad.py": "def (:\n"},
			[]string{"B605 .github/run.py:2"}, "# nosec", "bad.py",
		},
		"zizmor": {
			files{
				".github/workflows/ci.yml": injection, ".gitignore": ".github\n", ".github/workflows/bad.yml": "jobs: [\n",
				".github/zizmor.yml": "rules:\n  template-injection:\n    disable: true\n",
			},
			[]string{"zizmor/template-injection .github/workflows/ci.yml:6"}, "# zizmor: ignore[", ".github/workflows/bad.yml",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := scanTree(t, c.tree, name)
			mentions(t, r.places(), c.places...)
			mentions(t, r.Drafts, c.snippet)
			for _, d := range r.Drafts {
				equal(t, []any{d.Scanner, d.SuppressedInSource}, []any{name, false})
				equal(t, d.Metadata.Unrated, name == "checkov")
				if name == "checkov" {
					want := map[bool]finding.Severity{true: finding.High, false: finding.Medium}[d.Rule == "CKV_AWS_24" || d.Rule == "CKV_K8S_16"]
					equal(t, []any{d.Rule, d.Severity}, []any{d.Rule, want})
				}
			}
			equal(t, r.Coverage[0].Outcome, finding.Partial)
			mentions(t, r.Coverage[0].Problems, c.broken)
			mentions(t, r.Coverage[0].Isolation, "files", "network")
		})
	}
}

func TestPresetsCompleteOnATreeWithNothingToFind(t *testing.T) {
	t.Parallel()
	r := scanTree(t, files{
		"data.json": "{}", "main.py": "print(1)\n", "deploy/Containerfile.dockerignore": ".git\n", "Dockerfile.dockerignore": ".git\n",
		".github/workflows/ci.yml": "on: push\npermissions: {}\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n      - run: make\n",
	}, "trivy", "checkov", "bandit", "zizmor")
	equal(t, r.places(), []string{})
	for _, c := range r.Coverage {
		equal(t, []any{c.Scanner, c.Outcome, c.Problems, c.Version != ""}, []any{c.Scanner, finding.Covered, []string{}, true})
	}
	mentions(t, must(engine.LoadTable("")).Installed(), "trivy checkov bandit zizmor")
}

// conda-forge's Checkov, which scripts/install-engines installs, lacks its graph checks.
func TestTheCanariesPassWholeProgramsAndCatchAnIncompleteOne(t *testing.T) {
	t.Parallel()
	readiness := openReadiness(t, "", t.TempDir())
	check(readiness.TestDue(t.Context()))
	for _, name := range []string{"trivy", "bandit", "zizmor"} {
		status := statusOf(readiness, name)
		equal(t, []any{name, status.Ready, status.Canary, status.Version != "", status.Problem}, []any{name, true, true, true, ""})
	}
	checkov := statusOf(readiness, "checkov")
	equal(t, checkov.Failed(), true)
	mentions(t, checkov.Problem, "(CKV2_AWS_5)")
}

func TestBanditsFindingInAWrappedCallCarriesItsWholeStatement(t *testing.T) {
	t.Parallel()
	r := scanTree(t, files{
		"a.py": "from subprocess import run\nrun(listing, shell=True)\n",
		"b.py": "from subprocess import run\nrun(\n    listing,\n    shell=True,\n)\n",
		"c.py": "from subprocess import run\nrun(\n    request,\n    shell=True,\n)\n",
	}, "bandit")
	found := map[string]finding.Draft{}
	for _, d := range r.Drafts {
		if d.Rule == "B602" {
			found[d.Path] = d
		}
	}
	a, b, c := found["a.py"], found["b.py"], found["c.py"]
	equal(t, []any{b.Begins, b.Line, b.Content == c.Content}, "[2 4 true]")
	equal(t, []bool{a.ToolLineHash == b.ToolLineHash, b.ToolLineHash == c.ToolLineHash}, "[true false]")
}
