package protocol

import (
	"bytes"
	"io"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"
)

func readFiles(input []byte) (files []string, err error) {
	err = ReadInput(bytes.NewReader(input), func(name string, content io.Reader) error {
		text, err := io.ReadAll(content)
		files = append(files, name, string(text))
		return err
	})
	return files, err
}

// An input comes back as it was written, whatever its files hold, and is refused wherever it is cut.
func FuzzInput(f *testing.F) {
	f.Add("report.sarif", "{}", uint(0))
	f.Add("\"\n", "0\r\n\r\n\"next\"\n", uint(30))
	f.Fuzz(func(t *testing.T, name, content string, cut uint) {
		if len(name) > 255 {
			return
		}
		written := []string{name, content, "", name}
		var input bytes.Buffer
		writer := NewInputWriter(&input)
		for file := range slices.Chunk(written, 2) {
			into, err := writer.File(file[0])
			if err == nil {
				_, err = io.WriteString(into, file[1])
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if err := writer.Close(); err != nil {
			t.Fatal(err)
		}
		if read, err := readFiles(input.Bytes()); err != nil || !slices.Equal(read, written) {
			t.Fatalf("read %q, %v", read, err)
		}
		plain, _ := io.ReadAll(s2.NewReader(&input))
		var shortened bytes.Buffer
		compressor := s2.NewWriter(&shortened, s2.WriterBlockSize(blockSize), s2.WriterConcurrency(1))
		_, _ = compressor.Write(plain[:cut%uint(len(plain))])
		_ = compressor.Close()
		if read, err := readFiles(shortened.Bytes()); err == nil {
			t.Errorf("an input that was cut passed as %q", read)
		}
	})
}
