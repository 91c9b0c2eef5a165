package source_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"vaglio/internal/model/fault"
	"vaglio/internal/scanner/source"
)

func TestEveryFormatGivesTheSameFilesOrRefusal(t *testing.T) {
	for _, c := range []struct {
		entries, exclude, want string
		limits                 source.Limits
	}{
		{entries: "b=1 a/ a/c=2 link->a/c", want: "a/c b"},
		{entries: "app-1f2e3d/ app-1f2e3d/a app-1f2e3d/src/b", want: "a src/b"},
		{entries: "app/app/a", want: "app/a"},
		{entries: "._app app/a __MACOSX/ __MACOSX/app/._a", want: "a"},
		{entries: "./ ./src/a", want: "src/a"},
		{entries: "./src/ ./src/a", want: "src/a"},
		{entries: "./src/a ./src/old/b", exclude: "src/old", want: "src/a"},
		{entries: ".github/workflows/a.yml", want: ".github/workflows/a.yml"},
		{entries: "one/a two/a", want: "one/a two/a"},
		{entries: "a .git/config sub/.git .gitignore", want: ".gitignore a"},
		{entries: "a=same ./a=same", want: "a"},
		{entries: "a->b a=content", want: "a"},
		{entries: "a vendor/b x/vendor/c vendors docs/d x/docs/e f.min.js", exclude: "vendor/ /docs **/*.min.js", want: "a vendors x/docs/e"},
		{entries: "app-1/docs/old/a app-1/b", exclude: "docs/old", want: "b"},
		{entries: "test/a test/test/b", exclude: "test", want: "a"},
		{entries: "top/a top/vendor/b top/vendor/c", exclude: "vendor", limits: source.Limits{MaxFiles: 1}, want: "a"},

		{entries: "a ../b", want: "archive_unsafe"},
		{entries: "a x/../../b", want: "archive_unsafe"},
		{entries: "a /b", want: "archive_unsafe"},
		{entries: "a C:/b", want: "archive_unsafe"},
		{entries: "a x/link->../../b", want: "archive_unsafe"},
		{entries: "a link->/b", want: "archive_unsafe"},
		{entries: "a=first a=second", want: "archive_invalid"},
		{entries: "a a/b", want: "archive_invalid"},
		{entries: "c a/b a", want: "archive_invalid"},
		{entries: "", want: "archive_invalid"},
		{entries: "folder/", want: "archive_invalid"},
		{entries: "a", exclude: "*", want: "archive_invalid"},
		{entries: "a b c", limits: source.Limits{MaxFiles: 2}, want: "too_many_files"},
		{entries: "a=" + strings.Repeat("x", 6000) + " b=" + strings.Repeat("x", 6000), limits: source.Limits{MaxBytes: 10000}, want: "upload_too_large"},
	} {
		for format, pack := range formats {
			t.Run(fmt.Sprintf("%s %.40s", format, c.entries), func(t *testing.T) {
				snapshot, code := unpack(t, pack(strings.Fields(c.entries)...), c.limits, strings.Fields(c.exclude)...)
				equal(t, strings.Join(snapshot.Files, " ")+string(code), c.want)
			})
		}
	}
}

func TestContentArrivesAndOmissionsAreListed(t *testing.T) {
	for _, pack := range formats {
		archive := pack("top/a=content", "top/link->a", "top/old/b", "top/.gitmodules=[submodule \"x\"]\n\tpath = libs/x\n", "top/"+strings.Repeat("n", 300))
		snapshot, _ := unpack(t, archive, source.Limits{}, "old")
		equal(t, string(must(os.ReadFile(filepath.Join(snapshot.Dir, "a")))), "content")
		equal(t, snapshot.Unchecked(), []string{
			"Links, not followed: link", "Excluded by the project's settings: old/b", "Submodules that are not checked out: libs/x",
		})
		equal(t, snapshot.Unreadable.Count, 1)
	}
}

func TestAZipFromWindowsHasFolders(t *testing.T) {
	snapshot, _ := unpack(t, zipOf(`app\a`, `app\src\b`), source.Limits{})
	equal(t, snapshot.Files, "[a src/b]")
}

func TestATruncatedArchiveIsRefusedWhereverItEnds(t *testing.T) {
	for format, pack := range formats {
		whole := pack("a=first", "b="+strings.Repeat("x", 512), "c")
		end, step := len(whole), 1
		if format == "tar" {
			// One block of zeros is enough to show that nothing was lost.
			end, step = end-512, 64
		}
		for length := 0; length < end; length += step {
			if _, code := unpack(t, whole[:length], source.Limits{}); code != fault.ArchiveInvalid {
				t.Fatalf("%s cut at %d of %d bytes gave %q", format, length, len(whole), code)
			}
		}
	}
}

func TestWhatIsNotOneArchiveIsRefused(t *testing.T) {
	text := bytes.Repeat([]byte("text\n"), 500)
	lacksBytes := slices.Delete(zipOf("a", "b"), 10, 20) // Its index then puts the first entry before the start.
	for _, content := range [][]byte{text, gzipped(text), lacksBytes, slices.Concat(tarOf("a"), tarOf("b"))} {
		_, code := unpack(t, content, source.Limits{})
		equal(t, code, fault.ArchiveInvalid)
	}
}

func TestTheReadersErrorAndCancellationPassThrough(t *testing.T) {
	for _, pack := range formats {
		for _, cause := range []error{errors.New("connection lost"), io.ErrUnexpectedEOF} {
			r := io.MultiReader(bytes.NewReader(pack("a=content")), iotest.ErrReader(cause))
			_, err := source.Unpack(t.Context(), r, filepath.Join(t.TempDir(), "tree"), nil, source.Limits{})
			equal(t, []any{errors.Is(err, cause), fault.Is(err, fault.ArchiveInvalid)}, []any{true, false})
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := source.Unpack(ctx, bytes.NewReader(pack("a")), filepath.Join(t.TempDir(), "tree"), nil, source.Limits{})
		equal(t, errors.Is(err, context.Canceled), true)
	}
}

func TestExclusionsAreChecked(t *testing.T) {
	check(source.CheckExclusions([]string{"vendor", "docs/", "/a/**", "*.{js,css}"}))
	for _, pattern := range []string{"", " ", "/", ".", "[a", "../a"} {
		equal(t, fault.Is(source.CheckExclusions([]string{pattern}), fault.InvalidRequest), true)
	}
}
