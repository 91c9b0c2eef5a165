package gate_test

import (
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
)

type severities = map[finding.Severity]int

func TestEvaluate(t *testing.T) {
	covered := []finding.Coverage{{Scanner: "semgrep", Outcome: finding.Covered}}
	oldHigh := gate.Scan{Status: "completed", All: gate.Counts{Severities: severities{finding.High: 1}}}
	onBranch := oldHigh
	onBranch.OtherBranch = true
	newSecret := onBranch
	newSecret.New.Secrets = 1
	onlyNew := func(p *gate.Policy) { p.OnlyNew = true }
	off := func(p *gate.Policy) { p.Off = true }
	for name, c := range map[string]struct {
		policy  func(*gate.Policy)
		scan    gate.Scan
		outcome gate.Outcome
		codes   string
	}{
		"medium findings pass by default": {nil, gate.Scan{Status: "completed", All: gate.Counts{Severities: severities{finding.Medium: 900}}}, gate.Pass, "within_policy"},
		"each broken limit is a reason": {
			nil, gate.Scan{Status: "completed", All: gate.Counts{Severities: severities{finding.Critical: 1, finding.High: 2}, Secrets: 1}},
			gate.Fail, "too_many_findings too_many_findings secrets_found",
		},
		"at the limit":                       {func(p *gate.Policy) { p.Most[finding.High] = 1 }, oldHigh, gate.Pass, "within_policy"},
		"secrets allowed":                    {func(p *gate.Policy) { p.FailOnSecrets = false }, gate.Scan{Status: "completed", All: gate.Counts{Secrets: 3}}, gate.Pass, "within_policy"},
		"old findings count by default":      {nil, onBranch, gate.Fail, "too_many_findings"},
		"only new, on another branch":        {onlyNew, onBranch, gate.Pass, "within_policy"},
		"only new, with a new secret":        {onlyNew, newSecret, gate.Fail, "secrets_found"},
		"only new, on the default branch":    {onlyNew, oldHigh, gate.Fail, "too_many_findings"},
		"a required scanner is there":        {func(p *gate.Policy) { p.RequiredScanners = []string{"Semgrep"} }, gate.Scan{Status: "completed", Coverage: covered}, gate.Pass, "within_policy"},
		"a required scanner is not":          {func(p *gate.Policy) { p.RequiredScanners = []string{"trivy"} }, gate.Scan{Status: "completed", Coverage: covered}, gate.Incomplete, "scanner_missing"},
		"off":                                {off, oldHigh, gate.NotConfigured, "gate_off"},
		"off does not repair a partial scan": {off, gate.Scan{Status: "partial"}, gate.Incomplete, "scan_partial"},
		"nor a failed one":                   {off, gate.Scan{Status: "failed"}, gate.Incomplete, "scan_failed"},
		"nor a cancelled one":                {off, gate.Scan{Status: "cancelled"}, gate.Incomplete, "scan_cancelled"},
	} {
		policy := gate.DefaultPolicy()
		if c.policy != nil {
			c.policy(&policy)
		}
		verdict := gate.Evaluate(policy, c.scan)
		var codes []string
		for _, reason := range verdict.Reasons {
			codes = append(codes, reason.Code)
		}
		if verdict.Outcome != c.outcome || !slices.Equal(codes, strings.Fields(c.codes)) {
			t.Errorf("%s: got %+v", name, verdict)
		}
	}
}

func TestAPartialScanSaysWhatToMend(t *testing.T) {
	verdict := gate.Evaluate(gate.DefaultPolicy(), gate.Scan{Status: "partial", Coverage: []finding.Coverage{
		{Scanner: "secrets", Outcome: finding.Covered},
		{Scanner: "bandit", Outcome: finding.TimedOut, Problems: []string{"It ran for 15m"}, Remedy: "Raise --engine-timeout."},
	}})
	if want := "bandit did not cover everything (timed out). It ran for 15m. Raise --engine-timeout."; len(verdict.Reasons) != 1 || verdict.Reasons[0].Message != want {
		t.Errorf("got %+v", verdict.Reasons)
	}
}

func TestMeaninglessPoliciesAreRefused(t *testing.T) {
	for _, policy := range []gate.Policy{
		{Most: severities{"severe": 0}}, {Most: severities{finding.High: -1}}, {RequiredScanners: []string{""}}, {RequiredScanners: []string{"a\x00"}},
	} {
		if err := policy.Check(); !fault.Is(err, fault.InvalidRequest) {
			t.Errorf("%+v: %v", policy, err)
		}
	}
	if err := gate.DefaultPolicy().Check(); err != nil {
		t.Error(err)
	}
}

func TestFailureSaysWhenAllIsNewForLackOfABaseline(t *testing.T) {
	policy, counts := gate.DefaultPolicy(), gate.Counts{Secrets: 1}
	policy.OnlyNew = true
	scan := gate.Scan{Status: "completed", OtherBranch: true, LacksBaseline: "trunk", All: counts, New: counts}
	if reasons := gate.Evaluate(policy, scan).Reasons; len(reasons) != 2 || !strings.Contains(reasons[1].Message, "trunk had no completed scan") {
		t.Errorf("got %v", reasons)
	}
	scan.New = gate.Counts{}
	if verdict := gate.Evaluate(policy, scan); verdict.Outcome != gate.Pass {
		t.Errorf("got %v", verdict)
	}
}
