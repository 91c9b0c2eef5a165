package views

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/project"
)

// settingLabels names the fields of the settings form, but for the limits.
var settingLabels = []Option{
	{"fail_on_secrets", "Any secret fails"},
	{"fail_on_exploited", "Anything known to be exploited fails"},
	{"only_new", "On other branches, count only new findings"},
	{"required_scanners", "Required scanners"},
	{"fail_on_overdue", "Overdue alerts fail the default branch"},
	{"max_acceptance_days", "Longest acceptance, in days"},
	{"block_injection", "Injection always fails"},
	{"block_rules", "Rules that always fail"},
	{"block_cwes", "CWEs that always fail"},
	{"block_categories", "Categories that always fail"},
	{"off", "Turn the gate off"},
	{"default_branch", "Default branch"},
	{"forge_url", "Web address"},
	{"auto_reapply", "Reapply decisions after every scan"},
	{"allow_reapply", "Let a submission reapply earlier decisions"},
	{"engines", "Engines"},
	{"exclusions", "Exclusions"},
}

// settingValues is a project's settings as their form sends them.
func settingValues(p project.Project) url.Values {
	values := url.Values{
		"revision": {fmt.Sprint(p.Revision)}, "default_branch": {p.DefaultBranch}, "forge_url": {p.ForgeURL},
		"engines": slices.Sorted(slices.Values(p.Engines)), "exclusions": {strings.Join(p.Exclusions, "\r\n")},
		"required_scanners": {strings.Join(p.Policy.RequiredScanners, ", ")},
	}
	for name, on := range map[string]bool{"off": p.Policy.Off, "fail_on_secrets": p.Policy.FailOnSecrets, "fail_on_exploited": p.Policy.FailOnExploited, "only_new": p.Policy.OnlyNew, "allow_reapply": p.AllowReapply, "auto_reapply": p.AutoReapply, "fail_on_overdue": p.Policy.FailOnOverdue} {
		if on {
			values.Set(name, "on")
		}
	}
	blocklist := p.Policy.AlwaysBlock
	values.Set("block_rules", strings.Join(blocklist.Rules, ", "))
	values.Set("block_cwes", "")
	if len(blocklist.CWEs) > 0 {
		values.Set("block_cwes", strings.Join(facet.CWEValues(blocklist.CWEs), ", "))
	}
	for _, category := range blocklist.Categories {
		values.Add("block_categories", string(category))
	}
	if blocklist.Injection {
		values.Set("block_injection", "on")
	}
	for severity, most := range p.Policy.Most {
		values.Set(string(severity), fmt.Sprint(most))
	}
	for severity, days := range p.FixDays {
		values.Set(FixDaysField(severity), fmt.Sprint(days))
	}
	if p.Policy.MaxAcceptanceDays > 0 {
		values.Set("max_acceptance_days", fmt.Sprint(p.Policy.MaxAcceptanceDays))
	}
	return values
}

// FixDaysField names the field for the days to fix an alert of that severity.
func FixDaysField(severity finding.Severity) string { return "days_" + string(severity) }

// settingFields lists every field of the form.
func settingFields() []Option {
	fields := append(Options(finding.Severities), settingLabels...)
	for _, severity := range finding.Severities {
		fields = append(fields, Option{FixDaysField(severity), "Days to fix " + string(severity)})
	}
	return fields
}

// settingsForm is the form's values: those saved, or those typed if it was refused.
type settingsForm struct {
	url.Values
	// saved lists, after a conflict, each stored setting that differs from the typed one.
	saved []Option
}

func settingsFormOf(p project.Project, sent Form) settingsForm {
	stored := settingValues(p)
	if sent.Problem == nil {
		return settingsForm{Values: stored}
	}
	form := settingsForm{Values: sent.Typed}
	// After a conflict the form takes the current revision, since it now shows what saving would replace.
	if sent.Problem.Code == fault.RevisionConflict {
		form.Set("revision", stored.Get("revision"))
		for _, field := range settingFields() {
			if now := strings.Join(stored[field.Value], ", "); now != strings.Join(form.Values[field.Value], ", ") {
				form.saved = append(form.saved, Option{Label: field.Label, Value: now})
			}
		}
	}
	return form
}

func (f settingsForm) field(name, hint string) Field {
	label := settingLabels[slices.IndexFunc(settingLabels, func(o Option) bool { return o.Value == name })].Label
	return Field{Name: name, Label: label, Value: f.Get(name), Hint: hint}
}
