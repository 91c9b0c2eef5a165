package alert

import (
	"context"
	"maps"
	"slices"

	"vaglio/internal/service/auth"
	"vaglio/internal/store/alertindex"
)

// owner is an account that has alerts.
type owner struct {
	name                     string
	disabled, inEveryProject bool
	// projectIDs are sorted.
	projectIDs []int64
}

func (o owner) hasLeft(projectID int64) bool {
	if o.disabled || o.inEveryProject {
		return o.disabled
	}
	_, member := slices.BinarySearch(o.projectIDs, projectID)
	return !member
}

func (s *Service) owners(ctx context.Context, ids map[int64]bool) (map[int64]owner, error) {
	accounts := map[int64]owner{}
	if delete(ids, 0); len(ids) == 0 {
		return accounts, nil
	}
	rows, err := s.queries.AlertOwners(ctx, slices.Collect(maps.Keys(ids)))
	for _, row := range rows {
		slices.Sort(row.ProjectIds)
		accounts[row.ID] = owner{row.Name, row.Disabled, row.InEveryProject, row.ProjectIds}
	}
	return accounts, err
}

// ownersIn returns everyone who has an alert in one of the projects.
func (s *Service) ownersIn(ctx context.Context, projects []*alertindex.Project) (map[int64]owner, error) {
	ids := map[int64]bool{}
	for _, project := range projects {
		for i := range project.Kinds {
			if id := project.Kinds[i].OwnerID; id != 0 {
				ids[id] = true
			}
		}
	}
	return s.owners(ctx, ids)
}

// ownerValues lists the values of ByOwner that match an alert with that owner.
func ownerValues(actor auth.Actor, projectID, ownerID int64, accounts map[int64]owner) []string {
	switch account := accounts[ownerID]; {
	case ownerID == 0:
		return []string{Nobody}
	case account.hasLeft(projectID):
		return []string{account.name, FormerMember}
	case ownerID == actor.UserID:
		return []string{account.name, Mine}
	default:
		return []string{account.name}
	}
}

// OwnerChoices lists, for a project's reviewers, the accounts that can own its alerts.
func (s *Service) OwnerChoices(ctx context.Context, actor auth.Actor, projectID int64) ([]string, error) {
	if err := actor.Require(projectID, auth.Reviewer); err != nil {
		return nil, err
	}
	rows, err := s.queries.AlertOwnerChoices(ctx, projectID)
	names := make([]string, len(rows))
	for i, row := range rows {
		names[i] = row.Name
	}
	return names, err
}
