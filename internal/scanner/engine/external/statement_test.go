package external

import (
	"strings"
	"testing"
)

// marked returns the statement around the line that ends in "#!".
func marked(code string) string {
	before, _, _ := strings.Cut(code, "#!")
	line := int32(strings.Count(before, "\n")) + 1 //nolint:gosec // The samples are short.
	return statementAround(pythonStatements(code), line, line)
}

func TestAStatementIsTheSameHoweverItIsWrapped(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"p = Popen(cmd, shell=True) #!", "x = '''(\n'''\np = Popen(\n  cmd,  # Why (not\n  shell=True, #!\n)\ny = 1", true},
		{`q = 'it\'s ' + name #!`, "q = (\n  \"it's \" #!\n  + name\n)", true},
		{"return (''.join(choices(a))) #!", "return \"\".join(\n  choices(a) #!\n)", true},
		{"if a and \\\n  eval(b): #!\n  one()", "if (\n  a\n  and eval(b) #!\n):\n  other()", true},
		{"run(\n  'ls',\n  shell=True, #!\n)", "run(\n  user_input,\n  shell=True, #!\n)", false},
		{"run('rm /tmp') #!", "run('rm / tmp') #!", false},
		{"run('a # b') #!", "run('a # c') #!", false},
		{"x = (a + b) * eval(c) #!", "x = a + b * eval(c) #!", false},
		{"x = (a)[f(b)] #!", "x = a[f(b)] #!", false},
	} {
		if a, b := marked(c.a), marked(c.b); a == "" || b == "" || (a == b) != c.same {
			t.Errorf("%q gave %q\n%q gave %q", c.a, a, c.b, b)
		}
	}
	for _, code := range []string{"a()\n#!\nb()", "x = [ #!" + strings.Repeat("\n1,", maxStatementLines) + "]", "f( #!", ")) ) = ( \n#!"} {
		if got := marked(code); got != "" {
			t.Errorf("%q gave %q", code, got)
		}
	}
}
