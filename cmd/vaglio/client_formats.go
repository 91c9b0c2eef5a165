package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"vaglio/internal/scanner/report"
)

// splitFormats reads arguments of the form FORMAT:FILE or FILE. A file that exists is taken by its whole name.
func splitFormats(arguments []string) (formats, paths []string, err error) {
	exists := func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	}
	for _, argument := range arguments {
		format, path, found := strings.Cut(argument, ":")
		isFormat := slices.Contains(report.Formats(), format)
		switch {
		case !found, exists(argument), !isFormat && !exists(path) && path != "-":
			format, path = "", argument
		case !isFormat:
			return nil, nil, fmt.Errorf("%q is not a report's format; use %s", format, strings.Join(report.Formats(), ", "))
		}
		formats, paths = append(formats, format), append(paths, path)
	}
	return formats, paths, nil
}
