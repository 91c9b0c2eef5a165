package auth

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/audit"
	"vaglio/internal/store/db"
)

const everyProject = "*"

// groupRule gives a group's members a role: admin, or one in a project or in every project.
type groupRule struct {
	group, project string
	role           Role
}

// parseGroupRules reads mappings that are joined by commas. An LDAP name such as "CN=sec,OU=x" has commas of its own,
// so a comma ends a mapping only where the text before it is a whole one.
func parseGroupRules(text string) (rules []groupRule, err error) {
	pieces := kong.SplitEscaped(text, ',')
	if len(pieces) == 0 {
		pieces = []string{text}
	}
	var pending []string
	for _, piece := range pieces {
		pending = append(pending, piece)
		var rule groupRule
		if rule, err = parseGroupRule(strings.Join(pending, ",")); err == nil {
			rules, pending = append(rules, rule), nil
		}
	}
	return rules, err
}

// parseGroupRule splits at the last "=", because LDAP group names such as "cn=leads,ou=groups" contain that character.
func parseGroupRule(text string) (groupRule, error) {
	var rule groupRule
	if at := strings.LastIndex(text, "="); at >= 0 {
		grant := text[at+1:]
		colon := strings.LastIndex(grant, ":")
		rule = groupRule{
			group:   strings.TrimSpace(text[:at]),
			project: strings.TrimSpace(grant[:max(colon, 0)]),
			role:    Role(strings.TrimSpace(grant[colon+1:])),
		}
	}
	if rule.group == "" || rule.role.rank() < 0 || (rule.role == Admin) != (rule.project == "") {
		return rule, fault.InvalidRequest.New("The group mapping %q is not GROUP=admin, GROUP=PROJECT:ROLE or GROUP=*:ROLE, "+
			"where ROLE is viewer, submitter, reviewer or maintainer.", text)
	}
	return rule, nil
}

// grants maps a project's name to the highest role that a person's groups give in it.
// The key "" holds the admin role, and "*" a role in every project.
type grants map[string]Role

func grantsFor(rules []groupRule, groups []string) grants {
	given := grants{}
	for _, rule := range rules {
		if slices.Contains(groups, rule.group) {
			given[rule.project] = higher(given[rule.project], rule.role)
		}
	}
	return given
}

// apply replaces the roles that the account got from its groups at the last sign-in. Roles that were granted directly stay.
func (g grants) apply(ctx context.Context, q *db.Queries, user db.User) error {
	admin, roleInEveryProject := g[""] == Admin, string(g[everyProject])
	if admin != user.ProviderAdmin || roleInEveryProject != user.ProviderEveryRole {
		if err := q.UserSetProviderRights(ctx, user.ID, admin, roleInEveryProject); err != nil {
			return err
		}
		event := System().Did("user.groups", nil, "By their groups, %s now has admin: %t, role in every project: %q", user.Name, admin, roleInEveryProject)
		if err := audit.Record(ctx, q, event); err != nil {
			return err
		}
	}
	held, err := q.MembersFromProvider(ctx, user.ID)
	if err != nil {
		return err
	}
	for _, row := range held {
		if g[row.Project.Name] == "" {
			if err := (membership{&row.Project, user, true}).remove(ctx, q, System()); err != nil {
				return err
			}
		}
	}
	for name, role := range g {
		if name == "" || name == everyProject {
			continue
		}
		project, err := projectFor(ctx, q, System(), name, role)
		if err == nil {
			err = membership{project, user, true}.set(ctx, q, System(), role)
		}
		// A project that is not there yet is picked up at a later sign-in.
		if err != nil && !errors.Is(err, ErrNoProject) {
			return err
		}
	}
	return nil
}
