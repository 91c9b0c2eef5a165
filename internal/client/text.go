package client

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// workflowCommand matches what CI systems obey in a log: "::name" at a line's start, and "##[" or "##name[" anywhere.
var workflowCommand = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^::|##[A-Za-z]*\[`) })

// isUnsafeToPrint reports whether a character can move the cursor or reorder the text around it.
func isUnsafeToPrint(c rune) bool {
	return unicode.IsControl(c) || c > unicode.MaxLatin1 && unicode.In(c, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Line makes any text one line that neither a terminal nor a CI system will act on.
func Line(text string) string {
	text = strings.TrimSpace(strings.Map(func(c rune) rune {
		switch {
		case unicode.IsSpace(c):
			return ' '
		case isUnsafeToPrint(c):
			return utf8.RuneError
		}
		return c
	}, text))
	if !strings.HasPrefix(text, "::") && !strings.Contains(text, "##") {
		return text
	}
	return workflowCommand().ReplaceAllStringFunc(text, func(command string) string { return command[:1] + " " + command[1:] })
}

// codeSpan puts text in a Markdown code span, where markup, mentions and links are all inert.
func codeSpan(text string) string { return "` " + strings.ReplaceAll(Line(text), "`", "'") + " `" }

// CopyJSON copies JSON and spells with escapes whatever a terminal or a CI system could act on. Its value stays the same.
func CopyJSON(w io.Writer, r io.Reader) error {
	in, out := bufio.NewReaderSize(r, 64<<10), bufio.NewWriterSize(w, 64<<10)
	for previous := rune(0); ; {
		c, _, err := in.ReadRune()
		switch {
		case errors.Is(err, io.EOF):
			return out.Flush()
		case err != nil:
			return err
		case c > '~' && isUnsafeToPrint(c), c == '#' && previous == '#':
			_, err = fmt.Fprintf(out, `\u%04x`, c)
		default:
			_, err = out.WriteRune(c)
		}
		if previous = c; err != nil {
			return err
		}
	}
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
