package client

import (
	"strings"
	"testing"
)

// Code is inserted at the offsets that the reader gives, so each must be that of a closing brace, in order.
func FuzzCodeless(f *testing.F) {
	f.Add(`{"runs": [{"tool": {"driver": {"name": "lint", "rules": [{"id": "r", "properties": {"tags": ["secret"]}}]}}, "versionControlProvenance": [{"revisionId": "abc"}],
		"results": [{"ruleIndex": 0, "locations": [{"physicalLocation": {"artifactLocation": {"uri": "a.go"}, "region": {"startLine": 3, "endLine": "4"}}}]} ]}]}`)
	f.Add(`{"results": [{"check_id": "r", "path": "a.py", "start": {"line": 1, "col": 2}, "end": {"line": 1}, "extra": {"lines": "requires login"}}]}`)
	f.Fuzz(func(t *testing.T, report string) {
		found, err := findCodeless(strings.NewReader(report))
		if err != nil {
			return
		}
		previous := int64(0)
		for _, r := range found.results {
			if r.end <= previous || report[r.end] != '}' || r.line < 1 {
				t.Errorf("after offset %d comes %+v", previous, r)
			}
			previous = r.end
		}
	})
}
