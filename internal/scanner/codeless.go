package scanner

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"vaglio/internal/model/language"
	"vaglio/internal/scanner/report"
	"vaglio/internal/scanner/source"
)

// minProbeBytes is how far a compressed file is unpacked to learn whether it is a report.
const minProbeBytes = 16 << 20

// reportName matches the usual names of reports, for those that their content does not identify:
// an empty or truncated one, or one in XML.
var reportName = regexp.MustCompile(`(?i)(\.sarif|(report|results?|bom|\.cdx)\.(xml|jsonl?))$`)

// examineSource runs the engines on the snapshot, unless it holds nothing but reports.
//
// Engines open no archives and read no reports. Beside source code, such files are assets or test
// data. Without code they are what the submitter meant to have examined, so they must not pass unread.
func (x *examination) examineSource() error {
	s := &x.snapshot
	hasCode := slices.ContainsFunc(language.In(s.Files), func(name string) bool { return name != language.Shell })
	if hasCode {
		return x.runEngines()
	}
	files := slices.DeleteFunc(slices.Clone(s.Files), source.IsFinderFile)
	for _, name := range files {
		if err := x.noteIfUnread(name); err != nil {
			return err
		}
	}
	nothingLeftOut := len(s.Unchecked()) == 0 && s.Unreadable.Count+s.Absent.Count == 0
	if len(files) > 0 && s.UnreadReports.Count == len(files) && nothingLeftOut {
		return x.readUnpackedReports("", *s)
	}
	return x.runEngines()
}

// noteIfUnread records a file in the snapshot if it is a report or an archive.
func (x *examination) noteIfUnread(name string) error {
	file, err := os.Open(filepath.Join(x.snapshot.Dir, name))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	start := make([]byte, source.ArchiveMagicBytes)
	n, _ := io.ReadFull(file, start) // A short file gives what it has.
	options := report.Options{MaxBytes: max(info.Size(), minProbeBytes), TempDir: x.scanner.scratch}
	switch {
	case reportName.MatchString(name), report.Recognise(x.ctx, io.NewSectionReader(file, 0, info.Size()), options):
		x.snapshot.UnreadReports.Add(name)
	case source.IsArchive(name, start[:n]):
		x.snapshot.UnreadArchives.Add(name)
	}
	return x.ctx.Err()
}
