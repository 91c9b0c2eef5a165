package engine_test

import (
	"slices"
	"testing"

	"vaglio/internal/model/fault"
	"vaglio/internal/scanner/engine"
)

func TestBadSettingsAreRefusedWithTheCause(t *testing.T) {
	const row = "[[engine]]\nname='x'\ncommand=['x','{source}']\n"
	for settings, cause := range map[string]string{
		"[[engine":                   "line 1",
		row + "comand=[]":            "unknown key engine.comand",
		row + row:                    "appears twice",
		row + "format='xml'":         "format",
		row + "severity='bad'":       "severity",
		row + "markers=['(']":        "regexp",
		row + "files=['[']":          "patterns",
		row + "read=['rules']":       "absolute",
		"[[engine]]\nname='x'":       "{source}",
		"[[engine]]\nname='X y'":     "lower-case",
		"[[engine]]\nname='secrets'": "built-in",
		"[[engine]]\nname='x'\ncommand=['{source}/run']": "installed program",
	} {
		_, err := engine.LoadTable(settingsFile(t, settings))
		equal(t, fault.Is(err, fault.InvalidRequest), true)
		mentions(t, err, "--engines", cause)
	}
}

func TestStatusSaysWhatIsReadyAndHowToGetTheRest(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	table := must(engine.LoadTable(settingsFile(t,
		pretender("finds", "version=['pretend','version','']")+
			pretender("crashes", "version=['pretend','crashes','']")+
			"[[engine]]\nname='trivy'\ntitle='Ours'")))
	equal(t, table.Installed(), []string{"secrets", "sbom", "finds", "crashes"})

	list := table.Status(t.Context())
	named := func(name string) engine.Status {
		return list[slices.IndexFunc(list, func(s engine.Status) bool { return s.Name == name })]
	}
	equal(t, len(list), len(table.Names()))
	equal(t, []any{named("secrets").BuiltIn, named("secrets").Ready}, []any{true, true})
	equal(t, []any{named("finds").Ready, named("finds").Version}, []any{true, "4.5.6"})
	equal(t, named("crashes").Ready, false)
	mentions(t, named("crashes").Problem, "exit status 3")
	equal(t, []any{named("trivy").Ready, named("trivy").Title}, []any{false, "Ours"})
	mentions(t, named("trivy").Install, "trivy.dev")
}
