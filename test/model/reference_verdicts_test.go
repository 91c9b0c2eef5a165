package model

import "slices"

var (
	statesByWorkLeft = []string{"open", "needs_review", "gate_exempt", "accepted_risk", "ignore", "false_positive", "fixed"}
	releases         = []string{"v1", "v2"}
)

// watched returns, by alert, the findings of the default branch and of the releases that are not retired.
func (r *reference) watched() (all map[string][]*finding, onDefault map[string]bool) {
	all, onDefault = map[string][]*finding{}, map[string]bool{}
	for _, f := range standingFindings(r.attempts("branch " + r.defaultBranch)) {
		all[group(f)], onDefault[group(f)] = append(all[group(f)], f), true
	}
	for _, release := range releases {
		for _, f := range standingFindings(r.attempts("release " + release)) {
			if !r.retiredReleases[release] && !slices.Contains(all[group(f)], f) {
				all[group(f)] = append(all[group(f)], f)
			}
		}
	}
	return all, onDefault
}

// reviseAlerts compares the alerts with the standing. Only a scan fixes anything, or shows that it is back.
func (r *reference) reviseAlerts(cause string) {
	watched, onDefault := r.watched()
	for name, findings := range watched {
		if r.alerts[name] == nil {
			r.alerts[name] = &alert{status: "open", onDefault: "never", severity: findings[0].severity}
		}
		a := r.alerts[name]
		if cause == "scan" && (onDefault[name] && a.onDefault == "fixed" || !onDefault[name] && a.onDefault == "never" && a.status == "resolved") {
			a.regression = true
		}
		a.status, a.state = "open", "fixed"
		for _, f := range findings {
			if r.links["alerted "+f.identity] = name; slices.Index(statesByWorkLeft, f.state) < slices.Index(statesByWorkLeft, a.state) {
				a.state = f.state
			}
		}
	}
	for name, a := range r.alerts {
		switch {
		case onDefault[name]:
			a.onDefault = "present"
		case a.onDefault == "present" && cause == "scan":
			a.onDefault = "fixed"
		case a.onDefault == "present":
			a.onDefault = "removed"
		}
		if watched[name] == nil && a.status == "open" {
			if a.status = "closed"; cause == "scan" || cause == "release retired" && a.onDefault == "fixed" {
				a.status = "resolved"
			}
		}
	}
}

func (r *reference) onlyNewFor(s *scan) bool {
	return r.onlyNew && s.release == "" && s.branch != "" && s.branch != r.defaultBranch && s.comparedWith == r.defaultBranch
}

// judge gives the outcome of complete evidence, and how many problems count.
func (r *reference) judge(findings []*finding, scanners []string, onlyNew bool) (outcome string, counted int) {
	severities := map[string]string{}
	for _, f := range findings {
		if f.counts() && (f.isNew || !onlyNew) {
			severities[group(f)] = f.severity
		}
	}
	high := 0
	for _, severity := range severities {
		if severity == "high" {
			high++
		}
	}
	switch {
	case r.required != "" && !slices.Contains(scanners, r.required):
		return "incomplete", len(severities)
	case high > r.mostHigh:
		return "fail", len(severities)
	}
	return "pass", len(severities)
}

func (r *reference) scanOutcome(s *scan) string {
	if s.status != "completed" {
		return "incomplete"
	}
	outcome, _ := r.judge(s.findings, []string{s.scanner}, r.onlyNewFor(s))
	return outcome
}

// gate judges several attempts together. deciding are the scans that must all be on other branches for only new findings to count.
func (r *reference) gate(attempts, deciding []*scan, failures bool) (outcome string, counted int) {
	incomplete, onlyNew := len(attempts) == 0 || failures, true
	var scanners []string
	for _, p := range pipelines {
		if scans := standingScans(attempts, p); len(scans) > 0 {
			scanners, incomplete = append(scanners, p.scanner), incomplete || scans[0].status != "completed"
		}
	}
	for _, s := range deciding {
		onlyNew = onlyNew && (s.status == "failed" || r.onlyNewFor(s))
	}
	if outcome, counted = r.judge(standingFindings(attempts), scanners, onlyNew && r.onlyNew); incomplete {
		outcome = "incomplete"
	}
	return outcome, counted
}

func (r *reference) standingGate(standing string) (outcome string, counted int) {
	attempts := r.attempts(standing)
	deciding := slices.DeleteFunc(slices.Clone(attempts), func(s *scan) bool {
		scans := standingScans(attempts, s.pipeline)
		at := slices.Index(scans, s)
		return at < 0 || at > 0 && s.status != "completed" && !slices.ContainsFunc(s.findings, func(f *finding) bool {
			return !slices.ContainsFunc(scans[:at], func(later *scan) bool {
				return slices.ContainsFunc(later.findings, func(other *finding) bool { return other.identity == f.identity })
			})
		})
	})
	if standing == "branch "+r.defaultBranch || slices.Contains([]string{"release v1", "release v2"}, standing) {
		deciding = []*scan{{}}
	}
	outcome, counted = r.gate(attempts, deciding, slices.ContainsFunc(attempts, func(s *scan) bool { return s.status == "failed" }))
	if len(attempts) == 0 && slices.ContainsFunc(r.scans, func(s *scan) bool { return !s.finished && slices.Contains(s.standings(), standing) }) {
		outcome = "pending"
	}
	return outcome, counted
}

func (r *reference) commitGate(commit string) (outcome string, counted int) {
	var attempts []*scan
	pending := false
	for _, s := range slices.Backward(r.scans) {
		if s.commit == commit && !s.deleted {
			if pending = pending || !s.finished; s.finished {
				attempts = append(attempts, s)
			}
		}
	}
	if outcome, counted = r.gate(attempts, attempts, len(openFailures(attempts)) > 0); pending {
		outcome = "pending"
	}
	return outcome, counted
}
