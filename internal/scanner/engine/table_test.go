package engine_test

import (
	"testing"

	"vaglio/internal/model/fault"
	"vaglio/internal/scanner/engine"
)

func TestBadSettingsAreRefusedWithTheCause(t *testing.T) {
	const row = "[[engine]]\nname='x'\ncommand=['x','{source}']\n"
	for settings, cause := range map[string]string{
		"[[engine":                                       "line 1",
		row + "comand=[]":                                "unknown key engine.comand",
		row + row:                                        "appears twice",
		row + "format='xml'":                             "format",
		row + "severity='bad'":                           "severity",
		row + "markers=['(']":                            "regexp",
		row + "files=['[']":                              "patterns",
		row + "read=['rules']":                           "absolute",
		row + "canary={'../a'=''}":                       "relative paths",
		row + "canary_rules=['a']":                       "needs canary",
		row + "high_rules=['a']":                         "needs severity",
		"[[engine]]\nname='x'":                           "{source}",
		"[[engine]]\nname='X y'":                         "lower-case",
		"[[engine]]\nname='secrets'":                     "built-in",
		"[[engine]]\nname='x'\ncommand=['{source}/run']": "installed program",
	} {
		_, err := engine.LoadTable(settingsFile(t, settings))
		equal(t, fault.Is(err, fault.InvalidRequest), true)
		mentions(t, err, "--engines", cause)
	}
}
