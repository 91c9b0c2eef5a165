package external

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"vaglio/internal/scanner/engine/task"
	"vaglio/internal/scanner/source"
)

// complaints is all that is kept of a program's standard error.
type complaints struct {
	tail       task.Tail
	unreadable source.Paths
}

func readComplaints(job *task.Task) (*complaints, error) {
	patterns, err := compile(job.Row.Unreadable)
	if err != nil {
		return nil, err
	}
	file, err := openOutput(job, stderrName)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	said, seen := &complaints{}, map[string]bool{}
	lines := bufio.NewReaderSize(io.TeeReader(file, &said.tail), 64<<10)
	// pair is a line after the one before it, since some programs name the file first.
	var pair []byte
	for {
		line, _, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return said, nil
		} else if err != nil {
			return nil, err
		}
		pair = append(append(pair[bytes.LastIndexByte(pair, '\n')+1:], '\n'), line...)
		for _, pattern := range patterns {
			if groups := pattern.FindSubmatch(pair); len(groups) > 1 && !seen[string(groups[1])] {
				seen[string(groups[1])] = true
				said.unreadable.Add(job.Relative(string(groups[1])))
			}
		}
	}
}
