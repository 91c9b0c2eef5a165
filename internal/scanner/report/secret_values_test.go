package report

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestEveryValueThatThePatternsDescribeIsFound(t *testing.T) {
	literal := regexp.MustCompile(`(?s)("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|` + "`[^`]*`" + `)(\s*(?:\]\s*:?=|:|=>))?`)
	assignment := regexp.MustCompile(`(?m)^[\w\s.$"'-]*[\w"']\s*(?::=|=>?|:\s)\s*([^\s"'=>;,` + "`" + `][^\s;,"']*)[\s;,]*$`)
	pieces := []string{"key", "v4l/ue", "é", `"`, "'", "`", `\`, " ", "\n", "\r\n", "=", ":", ": ", ":=", "=>", "]", ";", ".", "(x)"}
	random, described := rand.New(rand.NewPCG(1, 1)), 0
	for range 50_000 {
		var code strings.Builder
		for range 1 + random.IntN(10) {
			code.WriteString(pieces[random.IntN(len(pieces))])
		}
		var literals []string
		for _, match := range literal.FindAllStringSubmatch(code.String(), -1) {
			if match[2] == "" && len(match[1]) > 2 {
				literals = append(literals, match[1][1:len(match[1])-1])
			}
		}
		if got := stringLiterals(code.String()); !slices.Equal(got, literals) {
			t.Fatalf("%q has the literals %q, not %q", code.String(), literals, got)
		}
		for _, match := range assignment.FindAllStringSubmatch(code.String(), -1) {
			if described++; !slices.Contains(secretsInCode(code.String()), match[1]) {
				t.Fatalf("%q assigns %q, and gave %q", code.String(), match[1], secretsInCode(code.String()))
			}
		}
	}
	if described < 100 {
		t.Errorf("only %d samples assigned anything", described)
	}
}
