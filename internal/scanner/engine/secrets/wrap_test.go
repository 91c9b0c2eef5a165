package secrets

import (
	"strings"
	"testing"
)

func TestWrappingShortensLinesAndKeepsEveryPosition(t *testing.T) {
	original := "first\n" + strings.Repeat(`{"name":"a, b","value":"c d"},`, 3000) + "\n" + strings.Repeat("word ", 9000)
	w, number := wrap(original), 0
	for line := range strings.Lines(w.text) {
		number++
		line = strings.TrimSuffix(line, "\n")
		if len(line) > 3*wrapBytes || !strings.HasPrefix(original[w.offset(number, 1):], line) || strings.Count(line, `"`)%2 != 0 {
			t.Fatalf("line %d has %d bytes, is cut inside a string or is not where it says", number, len(line))
		}
	}
	if strings.ReplaceAll(w.text, "\n", "") != strings.ReplaceAll(original, "\n", "") {
		t.Error("wrapping changed more than line breaks")
	}
}
