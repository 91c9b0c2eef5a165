package external

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	"vaglio/internal/scanner/engine/task"
	"vaglio/internal/scanner/source"
)

// Prepare builds the engine's own view of the snapshot, without the files and markers that would
// silence it, and narrows job.Files to those that make it apply. Other engines never see the view.
func Prepare(job *task.Task) error {
	row := job.Row
	for name, content := range row.Settings {
		if err := os.WriteFile(filepath.Join(job.Work, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	if job.OnlyVersion {
		return nil
	}
	markers, err := compile(row.Markers)
	if err != nil {
		return err
	}
	var applying []string
	made := ""
	for _, name := range job.Files {
		applies := len(row.Files) == 0 || source.Match(row.Files, name)
		// Only files are hidden: a folder could take a settings file's name to hide all in it.
		if row.OnlyFiles && !applies || source.Match(row.Hide, filepath.Base(name)) {
			continue
		}
		from, to := filepath.Join(job.Root, name), filepath.Join(job.View, name)
		if folder := filepath.Dir(to); folder != made {
			if err := os.MkdirAll(folder, 0o700); err != nil {
				return err
			}
			made = folder
		}
		if applies {
			applying = append(applying, name)
			err = placeDisarmed(from, to, markers)
		} else {
			err = place(from, to)
		}
		if err != nil {
			return err
		}
	}
	job.Files = applying
	return os.MkdirAll(job.View, 0o700)
}

func compile(expressions []string) ([]*regexp.Regexp, error) {
	compiled := make([]*regexp.Regexp, len(expressions))
	for i, expression := range expressions {
		var err error
		if compiled[i], err = regexp.Compile(expression); err != nil {
			return nil, err
		}
	}
	return compiled, nil
}

// place links a file into the view, or copies it where that lies on another file system.
func place(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o600)
}

// placeDisarmed also turns UTF-16 into UTF-8, which few engines would read, and which could hide a marker.
func placeDisarmed(from, to string, markers []*regexp.Regexp) error {
	if len(markers) == 0 {
		return place(from, to)
	}
	text, err := task.ReadText(from)
	if err != nil {
		return err
	}
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	content, changed := []byte(text), int64(len(text)) != info.Size()
	for _, marker := range markers {
		for _, at := range marker.FindAllStringIndex(text, -1) {
			disarm(content[at[0]:at[1]])
			changed = true
		}
	}
	if !changed || task.IsBinary(text) {
		return place(from, to)
	}
	return os.WriteFile(to, content, 0o600)
}

// disarm changes the marker's last letter, so that every position and the syntax around it stay.
func disarm(marker []byte) {
	at := bytes.LastIndexFunc(marker, func(r rune) bool { return r < unicode.MaxASCII && unicode.IsLetter(r) })
	switch {
	case at < 0:
	case strings.EqualFold(string(marker[at]), "x"):
		marker[at] = 'y'
	default:
		marker[at] = 'x'
	}
}
