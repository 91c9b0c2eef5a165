package backup

import (
	"bufio"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

// A table's rows are everything before the line that ends them, and nothing after it is taken.
func FuzzCopyRows(f *testing.F) {
	f.Add("1\ta\\\\.\n2\t\\N\n\\.\nCREATE INDEX", true)
	f.Add("\\.\n", false)
	f.Add("1\tcut off\n\\.", false)
	f.Fuzz(func(t *testing.T, dump string, byteByByte bool) {
		sql := bufio.NewReaderSize(strings.NewReader(dump), 16)
		var reader io.Reader = &copyRows{sql: sql}
		if byteByByte {
			reader = iotest.OneByteReader(reader)
		}
		rows, err := io.ReadAll(reader)
		end := strings.Index("\n"+dump, "\n\\.\n")
		if end < 0 {
			if err == nil {
				t.Errorf("rows without an end passed as %q", rows)
			}
			return
		}
		if rest, _ := io.ReadAll(sql); err != nil || string(rows) != dump[:end] || string(rest) != dump[end+len("\\.\n"):] {
			t.Errorf("read %q and left %q: %v", rows, rest, err)
		}
	})
}
