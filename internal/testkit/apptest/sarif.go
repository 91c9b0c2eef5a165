package apptest

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
)

const defaultTool = "lint"

// Finding is one result of a SARIF report. Its identity across scans is its tool, rule, path and snippet, or else message.
type Finding struct {
	// Tool is "lint" when empty, Rule "rule" and Path "main.go".
	Tool, Rule, Path string
	// Level is error (high), warning (medium, the default), note (low) or none (info).
	Level string
	// Score, when above 0, decides the severity instead. Like Secret and Help it belongs to the rule, whose first finding sets it.
	Score float64
	// Secret gives the rule the category secret.
	Secret bool
	Help   string
	// Line is 1 when 0.
	Line             int
	Message, Snippet string
	// Suppressed says that a comment in the source silences it.
	Suppressed bool
}

type object = map[string]any

// SARIF returns a report with a run per tool. Without findings it is one clean run of "lint".
func SARIF(findings ...Finding) []byte {
	byTool := map[string][]Finding{}
	for _, f := range findings {
		f.Tool, f.Rule = cmp.Or(f.Tool, defaultTool), cmp.Or(f.Rule, "rule")
		byTool[f.Tool] = append(byTool[f.Tool], f)
	}
	if len(findings) == 0 {
		byTool[defaultTool] = nil
	}
	var runs []object
	for _, tool := range slices.Sorted(maps.Keys(byTool)) {
		rules, results, described := []object{}, []object{}, map[string]bool{}
		for _, f := range byTool[tool] {
			if !described[f.Rule] {
				described[f.Rule], rules = true, append(rules, f.rule())
			}
			results = append(results, f.result())
		}
		runs = append(runs, object{"tool": object{"driver": object{"name": tool, "rules": rules}}, "results": results})
	}
	report, _ := json.Marshal(object{"version": "2.1.0", "runs": runs}) // It holds only text and whole numbers.
	return report
}

func (f Finding) rule() object {
	properties := object{}
	if f.Score > 0 {
		properties["security-severity"] = strconv.FormatFloat(f.Score, 'f', -1, 64)
	}
	if f.Secret {
		properties["tags"] = []string{"secret"}
	}
	return object{"id": f.Rule, "shortDescription": object{"text": "About " + f.Rule}, "help": object{"text": f.Help}, "properties": properties}
}

func (f Finding) result() object {
	result := object{
		"ruleId": f.Rule, "level": cmp.Or(f.Level, "warning"), "message": object{"text": cmp.Or(f.Message, "Something is wrong here.")},
		"locations": []object{{"physicalLocation": object{
			"artifactLocation": object{"uri": cmp.Or(f.Path, "main.go")},
			"region":           object{"startLine": cmp.Or(f.Line, 1), "snippet": object{"text": f.Snippet}},
		}}},
	}
	if f.Suppressed {
		result["suppressions"] = []object{{"kind": "inSource"}}
	}
	return result
}
