package task

import (
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text reads a file as UTF-8, whichever byte order mark it was saved with. Other bytes pass unchanged.
func Text(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// IsBinary judges decoded content as Git does, by a NUL near its start, but lets a stray one pass.
func IsBinary(content string) bool {
	start := content[:min(len(content), 8000)]
	return strings.Count(start, "\x00") > 1+len(start)/1000
}

// ReadText reads a whole file through Text.
func ReadText(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var content strings.Builder
	_, err = io.Copy(&content, Text(file))
	return content.String(), err
}
