package alert

import (
	"context"
	"slices"
	"strconv"

	"vaglio/internal/service/advisory"
)

func checkProbability(value string) (wanted string) {
	if probability, err := strconv.ParseFloat(value, 64); err != nil || !(probability >= 0 && probability <= 1) {
		return "a number from 0 to 1"
	}
	return ""
}

// keepThreats narrows the match by today's KEV and EPSS. They change daily, so no index has them.
func (s *Service) keepThreats(ctx context.Context, m *matcher, filter Filter) error {
	onlyExploited := filter.Get(ByExploited) == Yes
	if !onlyExploited && filter.Get(ByMinEPSS) == "" {
		return nil
	}
	least, _ := strconv.ParseFloat(filter.Get(ByMinEPSS), 64) // Without one, any will do.
	threats, err := s.threats.Active(ctx, s.queries, advisory.KEV, advisory.EPSS)
	if err != nil {
		return err
	}
	narrowed := map[int64][]int64{}
	var projectIDs []int64
	for _, project := range m.projects {
		projectIDs = append(projectIDs, project.ID)
	}
	rows, err := s.queries.AlertAdvisories(ctx, projectIDs)
	for _, row := range rows {
		_, kept := slices.BinarySearch(m.only[row.ProjectID], row.ID)
		if (kept || m.only == nil) && (!onlyExploited || threats.Exploited(row.Rule, row.Advisories)) && threats.Probability(row.Rule, row.Advisories) >= least {
			narrowed[row.ProjectID] = append(narrowed[row.ProjectID], row.ID)
		}
	}
	for _, ids := range narrowed {
		slices.Sort(ids)
	}
	m.only = narrowed
	return err
}
