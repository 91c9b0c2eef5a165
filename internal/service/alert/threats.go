package alert

import (
	"context"
	"slices"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/advisory"
	"vaglio/internal/store/alertindex"
)

func checkProbability(value string) (wanted string) {
	if _, valid := apitype.ParseEPSS(value); !valid {
		return "a number from 0 to 1"
	}
	return ""
}

// eachThreat visits the projects' vulnerabilities with what KEV and EPSS say of them. Those change daily, so no index has them.
func (s *Service) eachThreat(ctx context.Context, projects []*alertindex.Project, visit func(projectID, alertID int64, threat apitype.Threat)) error {
	lists, err := advisory.ActiveThreats(ctx, s.queries, advisory.KEV, advisory.EPSS)
	if err != nil {
		return err
	}
	vulnerabilities, err := alertindex.Vulnerabilities(ctx, s.queries, projects)
	for _, project := range vulnerabilities {
		for _, row := range project.Rows {
			visit(row.ProjectID, row.ID, lists.Of(row.Rule, row.Advisories))
		}
	}
	return err
}

// keepThreats applies the filters that go by KEV and EPSS.
func (s *Service) keepThreats(ctx context.Context, m *matcher, filter Filter) error {
	onlyExploited := filter.Get(ByExploited) == Yes
	if !onlyExploited && filter.Get(ByMinEPSS) == "" {
		return nil
	}
	least, _ := apitype.ParseEPSS(filter.Get(ByMinEPSS)) // Without one, any will do.
	found := map[int64][]int64{}
	err := s.eachThreat(ctx, m.projects, func(projectID, alertID int64, threat apitype.Threat) {
		if (threat.Exploited || !onlyExploited) && threat.EPSS >= least {
			found[projectID] = append(found[projectID], alertID)
		}
	})
	m.keepOnly(found)
	return err
}

// threatRanks returns, by id, the rank of each alert that the sort moves to the front.
func (s *Service) threatRanks(ctx context.Context, projects []*alertindex.Project, by apitype.Sort) (map[int64]int64, error) {
	if by == "" {
		return nil, nil
	}
	ranks := map[int64]int64{}
	err := s.eachThreat(ctx, projects, func(_, alertID int64, threat apitype.Threat) {
		if rank := by.Rank(threat); rank != 0 {
			ranks[alertID] = rank
		}
	})
	return ranks, err
}

func (s *Service) addThreats(ctx context.Context, alerts []apitype.Alert) error {
	isVulnerability := func(a apitype.Alert) bool { return a.Category == finding.Vulnerability }
	if !slices.ContainsFunc(alerts, isVulnerability) {
		return nil
	}
	lists, err := advisory.ActiveThreats(ctx, s.queries, advisory.KEV, advisory.EPSS)
	if err != nil {
		return err
	}
	for i, alert := range alerts {
		if isVulnerability(alert) {
			alerts[i].Threat = lists.Of(alert.Rule, alert.Advisories)
		}
	}
	return nil
}
