package rich

import (
	"html"
	"regexp"
	"strings"
	"testing"
)

var tags = regexp.MustCompile(`<[^>]*>`)

func TestHiddenCharactersAreSpelledOut(t *testing.T) {
	for text, want := range map[string]string{
		"photo\u202egpj.exe":   "photo⟨U+202E⟩gpj.exe",
		"ad\u200dmin\x1b[2J":   "ad⟨U+200D⟩min⟨U+001B⟩[2J",
		"one\r\ntwo\rthree\t.": "one\ntwo⟨U+000D⟩three\t.",
		"👩\u200d💻 naïve שלום":  "👩\u200d💻 naïve שלום",
		"a\U000E0041\u3164":    "a⟨U+E0041⟩⟨U+3164⟩",
	} {
		if got := Plain(text); got != want {
			t.Errorf("Plain(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestClippingCountsTheBytesOfHTML(t *testing.T) {
	for _, unit := range []string{"a", `"`, "é", "\u202e"} {
		text := strings.Repeat(unit, 500)
		start, cut := Clip(text, 100)
		for _, clipped := range []string{start, End(text, 100)} {
			if size := len(html.EscapeString(clipped)); !cut || size > 100+len(ellipsis) || size < 80 {
				t.Errorf("%q was clipped to %d bytes", unit, size)
			}
		}
	}
	if got := End("src/app/main.go", 7); got != "…main.go" {
		t.Errorf("End kept %q", got)
	}
}

func TestEveryLexerKeepsTheText(t *testing.T) {
	snippet := "if (a < \"</b>\") { /* é\n*/ return 'x' + 12 } # <style>p{}</style><script>f()</script>\n\tRUN [\"open"
	for name := range lexerByName() {
		for _, code := range []string{snippet, strings.Repeat(snippet+"\n", 40) + "end"} {
			lines := Code("src/"+name, code)
			if got := html.UnescapeString(tags.ReplaceAllString(strings.Join(lines, "\n"), "")); got != code {
				t.Fatalf("%s turned the snippet into %q", name, got)
			}
			for _, line := range lines {
				if strings.Count(line, "<span") != strings.Count(line, "</span>") {
					t.Fatalf("%s left a span open in %q", name, line)
				}
			}
		}
	}
}

func TestCodeIsColouredByFileName(t *testing.T) {
	for file, coloured := range map[string]bool{"a.go": true, "b/c.PY": true, "d.js": true, "notes": false} {
		if got := Code(file, "return 1")[0]; strings.Contains(got, `<span class="k">return</span>`) != coloured {
			t.Errorf("%s: %s", file, got)
		}
	}
}

func TestMarkdownCannotAct(t *testing.T) {
	const link = `<a href="https://example.com/a" target="_blank" rel="noopener noreferrer nofollow">`
	for source, want := range map[string]string{
		"**bold** [x](https://example.com/a)": "<p><strong>bold</strong> " + link + "x</a></p>",
		"![x](https://example.com/a)":         "<p>" + link + "x</a></p>",
		"[x](javascript:f()) [y](/sign-out)":  "<p>x y</p>",
		"<javascript:f()>":                    "<p>javascript:f()</p>",
		"a <img src=x>":                       "<p>a &lt;img src=x&gt;</p>",
		"<script>\nf()\n</script>":            "<pre>&lt;script&gt;\nf()\n&lt;/script&gt;</pre>",
		"# Title &#x202e;":                    `<p class="heading">Title ⟨U+202E⟩</p>`,
	} {
		if got, _ := Markdown(source, 1000); strings.TrimSpace(got) != want {
			t.Errorf("%q gave %q, want %q", source, got, want)
		}
	}
	multiplied := strings.Repeat("[a] ", 100) + "\n\n[a]: https://example.com/" + strings.Repeat("x", 400)
	if got, _ := Markdown(multiplied, 1000); len(got) > 2000 {
		t.Errorf("references grew to %d bytes", len(got))
	}
}

func TestLinks(t *testing.T) {
	at := func(repository string) Forge { return Forge{repository, "abc123"} }
	for _, c := range [][2]string{
		{at("https://github.com/o/r").Line("a b/c#.go", 7), "https://github.com/o/r/blob/abc123/a%20b/c%23.go#L7"},
		{at("https://gitlab.example.com/o/r").Line("c.go", 0), "https://gitlab.example.com/o/r/-/blob/abc123/c.go"},
		{at("https://bitbucket.org/o/r").Line("c.go", 7), "https://bitbucket.org/o/r/src/abc123/c.go#lines-7"},
		{at("https://codeberg.org/o/r").CommitPage(), "https://codeberg.org/o/r/commit/abc123"},
		{at("https://github.com/o/r").Line("../../../other/repo", 1), ""},
		{at("").Line("c.go", 1), ""},
		{Forge{"https://github.com/o/r", ".."}.CommitPage(), ""},
		{Web("data:text/html,x") + Web("//example.com") + Web("https://github.com@example.com/"), ""},
		{Advisory("GHSA-35jh-r3h4-6jhm"), "https://osv.dev/vulnerability/GHSA-35jh-r3h4-6jhm"},
		{Advisory("CVE-1/../x"), ""},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
