package web

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/project"
	"vaglio/views"
)

func (s *server) settingsRoutes(r routes) {
	r.get("/projects/{name}/settings", s.settingsPage)
	r.post("/projects/{name}/settings", s.saveSettings)
	r.post("/projects/{name}/delete", s.deleteProject)
}

func (s *server) settingsPage(w http.ResponseWriter, r *http.Request) error {
	return s.showSettings(w, r, nil)
}

func (s *server) showSettings(w http.ResponseWriter, r *http.Request, refusal error) error {
	found, err := s.projectFor(r, auth.Maintainer)
	if err != nil {
		return err
	}
	engines, err := s.Projects.EngineChoices(r.Context(), found)
	if err != nil {
		return err
	}
	return s.showForm(w, r, refusal, func(form views.Form) templ.Component { return views.Settings(found, engines, form) })
}

func (s *server) saveSettings(w http.ResponseWriter, r *http.Request) error {
	found, err := s.projectFor(r, auth.Maintainer)
	if err != nil {
		return err
	}
	settings, err := settingsFrom(r.PostForm)
	if err == nil {
		_, err = s.Projects.Save(r.Context(), actorOf(r), found.Name, wholeNumber(r.PostForm.Get("revision")), settings)
	}
	if err != nil {
		return s.showSettings(w, r, err)
	}
	return s.done(w, r, views.ProjectURL(found.Name)+"/settings", "Saved the settings, and judged the project's scans again.")
}

func settingsFrom(form url.Values) (project.Settings, error) {
	settings := project.Settings{
		DefaultBranchAssumed: true, // The form sends every field, so only a changed branch is a choice.
		DefaultBranch:        form.Get("default_branch"), ForgeURL: form.Get("forge_url"), AllowReapply: form.Has("allow_reapply"), AutoReapply: form.Has("auto_reapply"),
		Engines: form["engines"], Exclusions: strings.Split(form.Get("exclusions"), "\n"),
		Policy: gate.Policy{
			Off: form.Has("off"), FailOnSecrets: form.Has("fail_on_secrets"), FailOnExploited: form.Has("fail_on_exploited"), OnlyNew: form.Has("only_new"),
			RequiredScanners: strings.Split(form.Get("required_scanners"), ","), Most: map[finding.Severity]int{},
		},
	}
	settings.FixDays, settings.Policy.FailOnOverdue = gate.FixDays{}, form.Has("fail_on_overdue")
	blocklist, err := blocklistFrom(form)
	settings.Policy.AlwaysBlock = blocklist
	err = cmp.Or(err, readNumber(form, "max_acceptance_days", "The longest acceptance", func(days int) { settings.Policy.MaxAcceptanceDays = days }))
	for _, severity := range finding.Severities {
		err = cmp.Or(err,
			readNumber(form, string(severity), "The limit for "+string(severity)+" findings", func(most int) { settings.Policy.Most[severity] = most }),
			readNumber(form, views.FixDaysField(severity), "The time to fix "+string(severity)+" alerts", func(days int) { settings.FixDays[severity] = days }))
	}
	return settings, err
}

// readNumber passes a field's number to set, unless the field is empty.
func readNumber(form url.Values, name, label string, set func(int)) error {
	text := strings.TrimSpace(form.Get(name))
	if text == "" {
		return nil
	}
	number, err := strconv.Atoi(text)
	if err != nil {
		return fault.InvalidRequest.New("%s is a whole number, or empty for no limit.", label)
	}
	set(number)
	return nil
}

func blocklistFrom(form url.Values) (list gate.Blocklist, err error) {
	list.Injection = form.Has("block_injection")
	for _, category := range form["block_categories"] {
		list.Categories = append(list.Categories, finding.Category(category))
	}
	for rule := range strings.SplitSeq(form.Get("block_rules"), ",") {
		if rule = strings.TrimSpace(rule); rule != "" {
			list.Rules = append(list.Rules, rule)
		}
	}
	for _, text := range strings.Fields(strings.ReplaceAll(form.Get("block_cwes"), ",", " ")) {
		cwe, err := strconv.Atoi(strings.TrimPrefix(strings.ToUpper(text), "CWE-"))
		if err != nil {
			return list, fault.InvalidRequest.New("%.40q is not a CWE. Write them as 89 or CWE-89.", text)
		}
		list.CWEs = append(list.CWEs, cwe)
	}
	return list, nil
}

func (s *server) deleteProject(w http.ResponseWriter, r *http.Request) error {
	found, err := s.projectFor(r, auth.Maintainer)
	if err != nil {
		return err
	}
	if strings.TrimSpace(r.PostForm.Get("confirm")) != found.Name {
		return s.showSettings(w, r, fault.InvalidRequest.New("Type the project's name, %s, to confirm.", found.Name))
	}
	if err := s.Projects.Delete(r.Context(), actorOf(r), found.Name, wholeNumber(r.PostForm.Get("revision")), r.PostForm.Get("reason")); err != nil {
		return s.showSettings(w, r, err)
	}
	return s.done(w, r, views.ProjectsPath, "Deleted "+found.Name+".")
}
