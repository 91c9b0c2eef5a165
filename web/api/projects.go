package api

import (
	"context"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/project"
)

type newProject struct {
	Name          string `json:"name"`
	AutoReapply   bool   `json:"auto_reapply,omitempty" doc:"Reapply earlier decisions after every scan."`
	DefaultBranch string `json:"default_branch,omitempty" doc:"Unless given, main until the first submission names the repository's own."`
}

type listedProject struct {
	project.Project
	Gate       apitype.ProjectGate `json:"gate" doc:"The verdict on the default branch's whole standing."`
	LatestScan *apitype.Scan       `json:"latest_scan,omitempty" doc:"Of the default branch, or else of any."`
}

// settingsChange holds the settings to replace. The others stay.
type settingsChange struct {
	ExpectedRevision int64         `json:"expected_revision" doc:"The project's revision."`
	DefaultBranch    *string       `json:"default_branch,omitempty"`
	Policy           policyChange  `json:"policy,omitzero"`
	FixDays          *gate.FixDays `json:"fix_days,omitempty" doc:"Days to fix an alert, by severity. One that is absent has no due date."`
	AllowReapply     *bool         `json:"allow_reapply,omitempty"`
	AutoReapply      *bool         `json:"auto_reapply,omitempty"`
	Engines          *[]string     `json:"engines,omitempty"`
	Exclusions       *[]string     `json:"exclusions,omitempty"`
	ForgeURL         *string       `json:"forge_url,omitempty"`
}

type policyChange struct {
	Off               *bool                     `json:"off,omitempty"`
	Most              *map[finding.Severity]int `json:"most,omitempty" doc:"The most findings allowed per severity. One that is absent has no limit."`
	FailOnSecrets     *bool                     `json:"fail_on_secrets,omitempty"`
	FailOnExploited   *bool                     `json:"fail_on_exploited,omitempty"`
	OnlyNew           *bool                     `json:"only_new,omitempty"`
	RequiredScanners  *[]string                 `json:"required_scanners,omitempty"`
	AlwaysBlock       *gate.Blocklist           `json:"always_block,omitempty" doc:"What fails the gate at any severity. It is replaced whole."`
	FailOnOverdue     *bool                     `json:"fail_on_overdue,omitempty"`
	MaxAcceptanceDays *int                      `json:"max_acceptance_days,omitempty" doc:"0 for no limit."`
}

func (c *settingsChange) applyTo(settings project.Settings) project.Settings {
	replace(&settings.DefaultBranch, c.DefaultBranch)
	if c.DefaultBranch != nil {
		settings.DefaultBranchAssumed = false
	}
	replace(&settings.AllowReapply, c.AllowReapply)
	replace(&settings.AutoReapply, c.AutoReapply)
	replace(&settings.Engines, c.Engines)
	replace(&settings.Exclusions, c.Exclusions)
	replace(&settings.ForgeURL, c.ForgeURL)
	replace(&settings.Policy.Off, c.Policy.Off)
	replace(&settings.Policy.Most, c.Policy.Most)
	replace(&settings.Policy.FailOnSecrets, c.Policy.FailOnSecrets)
	replace(&settings.Policy.FailOnExploited, c.Policy.FailOnExploited)
	replace(&settings.Policy.AlwaysBlock, c.Policy.AlwaysBlock)
	replace(&settings.Policy.OnlyNew, c.Policy.OnlyNew)
	replace(&settings.Policy.RequiredScanners, c.Policy.RequiredScanners)
	replace(&settings.Policy.FailOnOverdue, c.Policy.FailOnOverdue)
	replace(&settings.Policy.MaxAcceptanceDays, c.Policy.MaxAcceptanceDays)
	replace(&settings.FixDays, c.FixDays)
	return settings
}

func replace[T any](setting, with *T) {
	if with != nil {
		*setting = *with
	}
}

// The reason is optional to huma so that its absence gets its own code.
type deletion struct {
	ExpectedRevision int64  `json:"expected_revision" doc:"The project's revision, or the scan's findings_revision."`
	Reason           string `json:"reason,omitempty" doc:"Required."`
}

func (s *server) projects() {
	answer(s, endpoint("POST /projects", "Create a project", created),
		func(ctx context.Context, actor auth.Actor, in *struct{ Body newProject }) (project.Project, error) {
			created, err := s.Projects.Create(ctx, actor, in.Body.Name, in.Body.DefaultBranch)
			if err != nil || !in.Body.AutoReapply {
				return created, err
			}
			return s.Projects.TurnOnAutoReapply(ctx, actor, created.Name)
		})
	answer(s, endpoint("GET /projects", "List projects"), s.listProjects)
	answer(s, endpoint("GET /projects/{name}", "Get a project"),
		func(ctx context.Context, actor auth.Actor, in *ByName) (project.Project, error) {
			return s.Projects.Get(ctx, actor, in.Name)
		})
	answer(s, endpoint("PATCH /projects/{name}", "Change settings and policy"),
		func(ctx context.Context, actor auth.Actor, in *named[settingsChange]) (project.Project, error) {
			current, err := s.Projects.Get(ctx, actor, in.Name)
			if err != nil {
				return current, err
			}
			return s.Projects.Save(ctx, actor, in.Name, in.Body.ExpectedRevision, in.Body.applyTo(current.Settings))
		})
	perform(s, endpoint("DELETE /projects/{name}", "Delete a project"),
		func(ctx context.Context, actor auth.Actor, in *named[deletion]) error {
			return s.Projects.Delete(ctx, actor, in.Name, in.Body.ExpectedRevision, in.Body.Reason)
		})
	answer(s, endpoint("GET /engines", "List engines"),
		func(ctx context.Context, _ auth.Actor, _ *struct{}) (list[string], error) {
			return listOf(s.Projects.Engines(ctx))
		})
}

func (s *server) listProjects(ctx context.Context, actor auth.Actor, _ *struct{}) (list[listedProject], error) {
	projects, err := s.Projects.List(ctx, actor)
	if err != nil {
		return list[listedProject]{}, err
	}
	latest, err := s.Scans.Latest(ctx, actor, projects)
	if err != nil {
		return list[listedProject]{}, err
	}
	gates, err := s.Standing.DefaultGates(ctx, actor, project.IDs(projects))
	listed := make([]listedProject, len(projects))
	for i, p := range projects {
		listed[i].Project, listed[i].Gate = p, gates[p.ID]
		if found, ok := latest[p.ID]; ok {
			listed[i].LatestScan = &found
		}
	}
	return listOf(listed, err)
}
