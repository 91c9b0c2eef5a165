package rich

import (
	"html"
	"path"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
)

// These bound the time and the HTML that colouring one snippet can take. The rest of it is shown plain.
const colouredBytes, colouredHTML = 2000, 6000

// languages are those that are coloured. Add one only with the tests passing: among chroma's
// several hundred lexers, not all come to an end on every text.
var languages = strings.Fields(`bash c c++ c# docker go html ini java javascript json kotlin php python ruby rust sql
	terraform toml typescript xml yaml`)

// lexerByName holds their lexers by whole file name, and by extension with its dot.
var lexerByName = sync.OnceValue(func() map[string]chroma.Lexer {
	byName := map[string]chroma.Lexer{}
	for _, language := range languages {
		lexer := lexers.Get(language)
		for _, pattern := range lexer.Config().Filenames {
			byName[strings.TrimPrefix(pattern, "*")] = lexer
		}
	}
	return byName
})

// Code returns each line of a snippet from that file as HTML.
func Code(file, snippet string) []string {
	snippet = Plain(strings.TrimRight(snippet, "\r\n"))
	head := snippet
	if len(head) > colouredBytes {
		head = head[:strings.LastIndexByte(head[:colouredBytes], '\n')+1]
	}
	var out strings.Builder
	rest := snippet
	for _, token := range tokens(file, head) {
		// A lexer may add a final line break. Whatever it does, the text shown is the snippet's own.
		text := token.Value[:min(len(token.Value), len(rest))]
		if !strings.HasPrefix(rest, text) || out.Len() > colouredHTML {
			break
		}
		rest = rest[len(text):]
		if text = html.EscapeString(text); class(token.Type) == "" {
			out.WriteString(text)
			continue
		}
		open := `<span class="` + class(token.Type) + `">`
		out.WriteString(open + strings.ReplaceAll(text, "\n", "</span>\n"+open) + "</span>")
	}
	return strings.Split(out.String()+html.EscapeString(rest), "\n")
}

func tokens(file, code string) []chroma.Token {
	lexer := lexerByName()[path.Base(file)]
	if lexer == nil {
		lexer = lexerByName()[strings.ToLower(path.Ext(file))]
	}
	if lexer == nil {
		return nil
	}
	all, _ := chroma.Tokenise(chroma.Coalesce(lexer), nil, code) // Without tokens the code is shown plain.
	return all
}

func class(kind chroma.TokenType) string {
	switch {
	case kind.InCategory(chroma.Comment):
		return "c"
	case kind.InCategory(chroma.Keyword):
		return "k"
	case kind.InSubCategory(chroma.LiteralString):
		return "s"
	case kind.InSubCategory(chroma.LiteralNumber):
		return "n"
	case kind == chroma.NameFunction || kind == chroma.NameClass || kind == chroma.NameTag || kind == chroma.NameBuiltin || kind == chroma.NameAttribute:
		return "f"
	}
	return ""
}
