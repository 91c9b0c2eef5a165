package identity_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/identity"
)

// scanOf reads findings written as "path:line code". The code "-" is none, "pkg NAME" a dependency, "secret VALUE" a secret
// and "masked" a masked one. What follows " | " is the next line of the file, which the report shows too.
// What follows " @ " names the whole statement, and ends in "^" if that begins before the line.
func scanOf(t *testing.T, run string, lines []string) identity.Scan {
	t.Helper()
	fingerprinter := finding.NewFingerprinter([]byte("key"), run)
	findings, groups := make([]finding.Finding, len(lines)), map[finding.Fingerprint][]int{}
	for i, written := range lines {
		place, code, _ := strings.Cut(written, " ")
		path, number, _ := strings.Cut(place, ":")
		line, err := strconv.Atoi(number)
		if err != nil {
			t.Fatal(err)
		}
		draft := finding.Draft{Finding: finding.Finding{Scanner: "lint", Rule: "rule", Category: finding.Code, Path: path, Line: int32(line), Message: "A fixed message."}}
		code, statement, _ := strings.Cut(code, " @ ")
		draft.Metadata.LineHash, draft.Metadata.StartsEarlier = strings.CutSuffix(statement, "^")
		switch kind, value, _ := strings.Cut(code, " "); kind {
		case "-":
			draft.Metadata.LineHash = value
		case "pkg":
			draft.Category, draft.Content, draft.Metadata.Package = finding.Vulnerability, value, value
		case "secret":
			draft.Category, draft.Content, draft.Snippet, draft.Metadata.SecretID = finding.Secret, value, "key = "+finding.Redacted, "id of "+value
		case "masked":
			draft.Category, draft.Unrecognisable, draft.Metadata.Masked = finding.Secret, true, true
		default:
			draft.Content, _, _ = strings.Cut(code, " | ")
			draft.Snippet, draft.SnippetLine, draft.EndLine = strings.Replace(code, " | ", "\n", 1), draft.Line, draft.Line+int32(strings.Count(draft.Content, "\n"))
		}
		draft.Fingerprint = fingerprinter.Of(&draft)
		findings[i], groups[draft.Fingerprint] = draft.Finding, append(groups[draft.Fingerprint], i)
	}
	for fingerprint, group := range groups {
		for n, i := range group {
			if len(group) > 1 {
				findings[i].Fingerprint, findings[i].Twins = fingerprint.Twin(n), int32(len(group))
			}
		}
	}
	scan, paths := identity.Scan{}, map[string]bool{}
	for i := range findings {
		scan.Entries, paths[findings[i].Path] = append(scan.Entries, identity.NewEntry(&findings[i], uint32(i), findings[i].Append(nil))), true
	}
	identity.Sort(scan.Entries)
	scan.Paths = func() map[string]bool { return paths }
	scan.Load = func(ordinals []uint32, use func(uint32, *finding.Finding)) error {
		for _, ordinal := range ordinals {
			use(ordinal, &findings[ordinal])
		}
		return nil
	}
	return scan
}

func noLinks() (map[identity.ID]identity.ID, error) { return nil, nil }

func TestWhichFindingsAreTheSame(t *testing.T) {
	for name, test := range map[string]struct {
		before, after []string
		// want has, for each later finding, the place of the earlier one that it is, or "new".
		want string
	}{
		"moved lines":                  {[]string{"a.py:1 f(x)"}, []string{"a.py:9   f(x)"}, "0"},
		"other code":                   {[]string{"a.py:1 f(x)"}, []string{"a.py:1 f(y)"}, "new"},
		"a renamed file":               {[]string{"a.py:1 f(x)", "a.py:5 g(x)"}, []string{"lib/b.py:1 f(x)", "lib/b.py:5 g(x)"}, "0 1"},
		"a moved folder of like files": {[]string{"x/a.py:1 f(x)", "x/b.py:1 f(x)"}, []string{"y/b.py:1 f(x)", "y/a.py:1 f(x)"}, "1 0"},
		"a copied file":                {[]string{"a.py:1 f(x)"}, []string{"a.py:1 f(x)", "b.py:1 f(x)"}, "0 new"},
		"one file becomes two":         {[]string{"a.py:1 f(x)"}, []string{"b.py:1 f(x)", "c.py:1 f(x)"}, "new new"},
		"a line in an unrelated file":  {[]string{"a.py:1 f(x) | one"}, []string{"b.py:7 f(x) | two"}, "new"},
		"a line leaves a file":         {[]string{"a.py:1 f(x)", "a.py:2 g(x)"}, []string{"a.py:2 g(x)", "b.py:1 f(x)"}, "1 new"},
		"a version in the path":        {[]string{"lib-1.2/a.js:1 f(x)", "old-1.2/a.js:1 f(x)"}, []string{"lib-1.10/a.js:1 f(x)", "old-2/a.js:1 f(x)"}, "0 1"},
		"reformatted":                  {[]string{"a.py:1 f('a b',x)"}, []string{"a.py:3 f(\n  \"a b\",\n  x,\n)"}, "0"},
		"a space inside a string":      {[]string{"a.py:1 run('rm /tmp')"}, []string{"a.py:1 run('rm / tmp')"}, "new"},
		"renamed and reformatted":      {[]string{"x/a.py:1 f(a,b)"}, []string{"y/a.py:2 f(a, b)"}, "0"},
		"wrapped anew":                 {[]string{"a.py:1 run(a, shell) @ one"}, []string{"a.py:3 shell, @ one^"}, "0"},
		"renamed and wrapped anew":     {[]string{"x/a.py:1 run(a, shell) @ one", "x/a.py:5 g()"}, []string{"y/a.py:3 shell, @ one^", "y/a.py:8 g()"}, "0 1"},
		"a change above the line":      {[]string{"a.py:3 shell, @ one^"}, []string{"a.py:3 shell, @ two^"}, "new"},
		"a change beside the finding":  {[]string{"a.py:3 f(x), @ one"}, []string{"a.py:3 f(x), @ two"}, "0"},
		"twins in other statements":    {[]string{"a.py:3 shell, @ one^", "a.py:8 shell, @ two^"}, []string{"a.py:3 shell, @ two^", "a.py:8 shell, @ three^"}, "1 new"},
		"a scan without statements":    {[]string{"a.py:3 shell,", "a.py:8 shell,"}, []string{"a.py:3 shell, @ one^", "a.py:8 shell, @ two^"}, "0 1"},
		"a twin is added below":        {[]string{"a.py:10 f(x)", "a.py:20 f(x)"}, []string{"a.py:10 f(x)", "a.py:20 f(x)", "a.py:30 f(x)"}, "0 1 new"},
		"a twin is added above":        {[]string{"a.py:10 f(x)", "a.py:20 f(x)"}, []string{"a.py:7 f(x)", "a.py:14 f(x)", "a.py:24 f(x)"}, "new 0 1"},
		"a first twin, by its context": {[]string{"a.py:10 f(x) | one"}, []string{"a.py:10 f(x) | two", "a.py:40 f(x) | one"}, "new 0"},
		"a twin is removed":            {[]string{"a.py:10 f(x)", "a.py:20 f(x)", "a.py:30 f(x)"}, []string{"a.py:19 f(x)", "a.py:29 f(x)"}, "1 2"},
		"a twin goes and one comes":    {[]string{"a.py:1 f(x) | one", "a.py:5 f(x) | two"}, []string{"a.py:1 f(x) | two", "a.py:5 f(x) | three"}, "1 new"},
		"no code, same line":           {[]string{"a.py:12 -"}, []string{"a.py:12 -", "a.py:3 -"}, "0 new"},
		"no code, another line":        {[]string{"a.py:12 -"}, []string{"a.py:140 -"}, "new"},
		"no code, another file":        {[]string{"a.py:12 -"}, []string{"b.py:12 -"}, "new"},
		"no code, the tool's hash":     {[]string{"a.py:12 - abc", "a.py:20 - def"}, []string{"a.py:140 - abc", "a.py:20 - ghi"}, "0 new"},
		"reports begin to have code":   {[]string{"a.py:12 -"}, []string{"a.py:12 f(x)"}, "0"},
		"a moved lock file":            {[]string{"requirements.txt:1 pkg flask"}, []string{"deps/prod.txt:1 pkg flask", "deps/prod.txt:1 pkg jinja"}, "0 new"},
		"a secret in a renamed file":   {[]string{"a.env:1 secret one"}, []string{"b.env:1 secret one"}, "0"},
		"another secret in its place":  {[]string{"a.env:1 secret one"}, []string{"a.env:1 secret two"}, "new"},
		"a masked secret moves":        {[]string{"a.env:1 masked"}, []string{"a.env:4 masked"}, "0"},
		"a masked secret is unmasked":  {[]string{"a.env:1 masked"}, []string{"a.env:1 secret one"}, "new"},
	} {
		before, after := scanOf(t, "first", test.before), scanOf(t, "second", test.after)
		if _, err := identity.Match(after, []identity.Scan{before}, noLinks); err != nil {
			t.Fatal(err)
		}
		got, distinct := make([]string, len(test.after)), map[identity.ID]bool{}
		for _, entry := range after.Entries {
			got[entry.Ordinal], distinct[entry.Identity] = "new", true
			for _, earlier := range before.Entries {
				if earlier.Identity == entry.Identity {
					got[entry.Ordinal] = strconv.Itoa(int(earlier.Ordinal))
				}
			}
		}
		if strings.Join(got, " ") != test.want || len(distinct) != len(got) {
			t.Errorf("%s: got %q with %d identities, want %q", name, got, len(distinct), test.want)
		}
	}
}

func TestARenameIsRememberedWithoutTheEarlierScan(t *testing.T) {
	first, renamed, later := scanOf(t, "", []string{"a.py:1 f(x)"}), scanOf(t, "", []string{"b.py:1 f(x)"}), scanOf(t, "", []string{"b.py:8 f(x)"})
	links, err := identity.Match(renamed, []identity.Scan{first}, noLinks)
	if err == nil {
		_, err = identity.Match(later, nil, func() (map[identity.ID]identity.ID, error) { return links, nil })
	}
	if err != nil || later.Entries[0].Identity != first.Entries[0].Identity {
		t.Errorf("the identity was lost: %v", err)
	}
}

func TestStoredEntriesComeBackAndDamageIsNoticed(t *testing.T) {
	entries := scanOf(t, "", []string{"a.py:1 f(x)", "a.py:2 f(x)", "a.env:1 masked", "a.py:3 -", "a.py:3 -"}).Entries
	entries[0].Identity = identity.ID{1}
	stored := identity.Encode(entries)
	if decoded, err := identity.Decode(nil, stored); err != nil || !slices.Equal(decoded, entries) {
		t.Errorf("got %v, %v", decoded, err)
	}
	for _, damaged := range [][]byte{stored[:len(stored)-1], stored[:30], append([]byte{2}, stored[1:]...), {}} {
		if _, err := identity.Decode(nil, damaged); err == nil {
			t.Errorf("%x was read", damaged)
		}
	}
}
