package source

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// ArchiveMagicBytes is how much of a file's start IsArchive needs.
const ArchiveMagicBytes = tarMagicAt + len(tarMagic)

// archiveMagics begin zip, gzip, bzip2, xz, zstd, lz4, 7z, rar, ar (as in .deb) and rpm files.
var archiveMagics = []string{
	"PK\x03\x04", "\x1f\x8b", "BZh", "\xfd7zXZ\x00", "\x28\xb5\x2f\xfd", "\x04\x22\x4d\x18", "7z\xbc\xaf\x27\x1c", "Rar!\x1a\x07", "!<arch>\n", "\xed\xab\xee\xdb",
}

// packedDocuments are documents and images that happen to be stored as zip or gzip.
var packedDocuments = []string{".docx", ".xlsx", ".pptx", ".vsdx", ".odt", ".ods", ".odp", ".odg", ".epub", ".svgz"}

// IsArchive reports whether a file with that name and start is an archive or a compressed file.
func IsArchive(name string, start []byte) bool {
	if slices.Contains(packedDocuments, strings.ToLower(path.Ext(name))) {
		return false
	}
	isTar := len(start) >= ArchiveMagicBytes && string(start[tarMagicAt:ArchiveMagicBytes]) == tarMagic
	return isTar || slices.ContainsFunc(archiveMagics, func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) })
}

// IsFinderFile reports whether a file is one of those that macOS adds to folders and archives.
func IsFinderFile(name string) bool { return path.Base(name) == ".DS_Store" }
