package scanner_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"vaglio/internal/model/fault"
	"vaglio/internal/scanner/protocol"
)

type files = map[string][]byte

func zipOf(t *testing.T, entries files) []byte {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for name, content := range entries {
		file, err := w.Create(name)
		check(t, err)
		check(t, second(file.Write(content)))
	}
	check(t, w.Close())
	return packed.Bytes()
}

func gzipOf(t *testing.T, content []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	check(t, second(w.Write(content)))
	check(t, w.Close())
	return packed.Bytes()
}

func TestAZipOfReportsIsReadAsReportsHoweverItWasSubmitted(t *testing.T) {
	archive := zipOf(t, files{
		"out/a.sarif": report(t, "sarif", 2), "out/b.json.gz": gzipOf(t, report(t, "semgrep", 3)),
		"out/.DS_Store": []byte("\x00"), "__MACOSX/out/._a.sarif": []byte("\x00"),
	})
	w := newWorker(t, nil)
	for _, format := range []string{"", protocol.SourceFormat} {
		w.request.Options = protocol.Options{Format: format, Engines: []string{"secrets"}}
		if m := w.read(w.seal("as-"+format, archive)).Manifest; m.Findings != 5 || m.Status != "completed" {
			t.Errorf("as %q the scan is %s with %d findings, want completed with 5", format, m.Status, m.Findings)
		}
	}
}

func TestAZipOfReportsIsRefusedUnlessAllOfItCanBeRead(t *testing.T) {
	w, clean := newWorker(t, nil), report(t, "sarif", 0)
	for name, content := range (files{"main.go": []byte("package main\n"), "more.zip": zipOf(t, files{"b.sarif": clean})}) {
		status := w.run("with-"+strings.ReplaceAll(name, ".", "-"), zipOf(t, files{"a.sarif": clean, name: content}))
		if expectFailure(t, status, fault.ReportUnknown); !strings.Contains(fmt.Sprint(status.Error), name) {
			t.Errorf("the refusal %v does not name %s", status.Error, name)
		}
	}
	w.request.Limits.UploadBytes = 1 << 20
	padded := gzipOf(t, append(clean, bytes.Repeat([]byte{' '}, 600<<10)...))
	expectFailure(t, w.run("too-large", zipOf(t, files{"a.gz": padded, "b.gz": padded})), fault.UploadTooLarge)
}

func TestASourceWithoutCodeDoesNotPassOnWhatNoEngineRead(t *testing.T) {
	text, packed, failing := []byte("Some text.\n"), zipOf(t, files{"a.py": []byte("pass\n")}), report(t, "sarif", 2)
	w := newWorker(t, nil)
	for i, c := range []struct {
		source  files
		exclude []string
		// unread is named in the problem of a partial scan.
		unread string
	}{
		{source: files{"src.tar.gz": gzipOf(t, text)}, unread: "src.tar.gz"},
		{source: files{"README.md": text, "unpack.sh": text, "payload": packed}, unread: "payload"},
		{source: files{"README.md": text, "lint.json": failing}, unread: "lint.json"},
		{source: files{"README.md": text, "zap-report.xml": []byte("<OWASPZAPReport/>")}, unread: "zap-report.xml"},
		{source: files{"clean.json": report(t, "sarif", 0), "lint.json": failing}, exclude: []string{"lint.json"}, unread: "clean.json"},
		{source: files{"README.md": text, "src.zip": packed}, exclude: []string{"*.zip"}},
		{source: files{"README.md": text, "plan.docx": packed, "data.json": []byte(`{"a":1}`)}},
		{source: files{"main.go": text, "testdata/a.zip": packed, "testdata/a.sarif": failing}},
	} {
		w.request.Options = protocol.Options{Format: protocol.SourceFormat, Engines: []string{"secrets"}, Exclusions: c.exclude}
		m := w.read(w.seal(fmt.Sprint("case-", i), zipOf(t, c.source))).Manifest
		if (m.Status == "partial") != (c.unread != "") || !strings.Contains(fmt.Sprint(m.Coverage[0].Problems), c.unread) {
			t.Errorf("case %d is %s with %+v, want it partial only for %q", i, m.Status, m.Coverage, c.unread)
		}
	}
}
