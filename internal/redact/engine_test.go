package redact

import (
	"math/rand/v2"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"
	"unicode"
	"vaglio/internal/redact/automaton"

	"github.com/betterleaks/betterleaks/detect"
)

// sample writes a random text that the expression matches, assertions aside.
func sample(random *rand.Rand, re *syntax.Regexp, out *strings.Builder) {
	repeat := func(least, most int) {
		if most < 0 || most > least+40 {
			most = least + 40
		}
		for range least + random.IntN(most-least+1)>>random.IntN(3) {
			sample(random, re.Sub[0], out)
		}
	}
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			if re.Flags&syntax.FoldCase != 0 && random.IntN(4) > 0 {
				r = unicode.ToLower(r)
				if random.IntN(30) == 0 {
					r = unicode.SimpleFold(r)
				}
			}
			out.WriteRune(r)
		}
	case syntax.OpCharClass:
		var members []rune
		for i := 0; i < len(re.Rune); i += 2 {
			for r := max(re.Rune[i], '\t'); r <= min(re.Rune[i+1], 130); r++ {
				members = append(members, r)
			}
		}
		out.WriteRune(members[random.IntN(len(members))])
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		out.WriteRune([]rune(" _=:\"aZ9é")[random.IntN(9)])
	case syntax.OpAlternate:
		sample(random, re.Sub[random.IntN(len(re.Sub))], out)
	case syntax.OpQuest:
		repeat(0, 1)
	case syntax.OpStar:
		repeat(0, 4)
	case syntax.OpPlus:
		repeat(1, -1)
	case syntax.OpRepeat:
		repeat(re.Min, re.Max)
	default:
		for _, sub := range re.Sub {
			sample(random, sub, out)
		}
	}
}

func TestRemovesWhateverTheEngineFinds(t *testing.T) {
	engine, err := detect.NewDetectorDefaultConfig()
	if err != nil {
		t.Fatal(err)
	}
	engine.IgnoreGitleaksAllow = true
	random := rand.New(rand.NewPCG(1, 2))
	noise := []string{"", " ", "\n", "\r\n", `"`, "; ", " token key = ", "é ", " # gitleaks:allow\n", "x", "\xff "}
	write := func(id string, out *strings.Builder) {
		r := engine.Config.Rules[id]
		parsed, err := syntax.Parse(r.Regex.String(), syntax.Perl)
		if err != nil {
			t.Fatal(err)
		}
		if random.IntN(2) == 0 {
			out.WriteString(r.Keywords[random.IntN(len(r.Keywords))] + " ")
		}
		out.WriteString(noise[random.IntN(len(noise))])
		sample(random, parsed, out)
		out.WriteString(noise[random.IntN(len(noise))])
	}
	ids := slices.DeleteFunc(slices.Clone(engine.Config.OrderedRules), func(id string) bool {
		return engine.Config.Rules[id].Regex == nil || engine.Config.Rules[id].SkipReport || engine.Config.Rules[id].Path != nil
	})
	fired, findings := map[string]bool{}, 0
	for _, id := range ids {
		rounds := 20
		if strings.HasPrefix(id, "generic-") {
			rounds = 500
		}
		for range rounds {
			var out strings.Builder
			write(id, &out)
			for _, companion := range engine.Config.Rules[id].Components {
				write(companion.RuleID, &out)
			}
			if random.IntN(3) == 0 {
				write(ids[random.IntN(len(ids))], &out)
			}
			text := out.String()
			clean := checkedText(t, New(nil), text)
			for _, found := range engine.DetectString(text) {
				fired[found.RuleID] = true
				findings++
				if strings.Count(clean, found.Secret) >= strings.Count(text, found.Secret) {
					t.Errorf("%s: %q is left of %q in %q", found.RuleID, found.Secret, text, clean)
				}
			}
		}
	}
	t.Logf("%d findings by %d of %d rules", findings, len(fired), len(ids))
	if len(fired) < len(ids)*95/100 {
		t.Error("the samples exercise too few rules")
	}
}

func TestEveryRuleCompiles(t *testing.T) {
	rules := append(engineRules(), structureRules()...)
	if len(rules) < 400 || len(rules) > maxRules {
		t.Fatalf("%d rules", len(rules))
	}
	for _, r := range rules {
		if matchesEmpty, _ := automaton.MustCompile(r.pattern, r.keywords).MayMatch(""); matchesEmpty || len(r.keywords) == 0 {
			t.Errorf("%s matches the empty text, or has no keyword", r.pattern)
		}
	}
}
