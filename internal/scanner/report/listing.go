package report

import (
	"fmt"

	"vaglio/internal/model/finding"
)

// listing reads a report that keeps its findings in one list, which the tool writes even when it is empty.
func (d *document) listing(name string, coverage *finding.Coverage, list func() error, other func(key string) error) error {
	listed := false
	err := d.object(func(key string) error {
		if key != name {
			return other(key)
		}
		if listed = true; d.peek() == 'n' {
			coverage.Problems = addNotes(coverage.Problems, fmt.Sprintf("The report has null for %q, so the tool produced no results.", name))
		}
		return list()
	})
	if err == nil && !listed {
		return d.missing(name)
	}
	return err
}

// missing refuses the report for a key that the object just read lacks.
func (d *document) missing(key string) error {
	return d.invalid("the object that ends here has no %q", key)
}

// count adds the length of the next list to total.
func (d *document) count(total *int) error {
	return d.array(func() error {
		*total++
		return d.skipEntry()
	})
}

// keepEntries appends the entries of the next array to a list that counts against maxKept.
func keepEntries[T any](d *document, list *[]T) error {
	return entries(d, func(entry *T) error {
		*list = append(*list, *entry)
		return d.keep(largeRow + int(d.decoder.InputOffset()-d.entry))
	})
}

// oneOrMany calls read for the next value, or for each of its elements if it is a list.
func (d *document) oneOrMany(read func() error) error {
	if kind := d.peek(); kind == '[' || kind == 'n' {
		return d.array(read)
	}
	return read()
}

// release gives back what has counted against maxKept since it stood at kept.
func (s *reading) release(kept int) { s.kept = kept }
