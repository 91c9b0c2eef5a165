package facet

import (
	"encoding/binary"
	"maps"
	"slices"
	"sort"
	"sync"
)

// Lookup returns a function that gives a finding's value of the facet, or "" if it has none.
func (v *View) Lookup(name Name) func(ordinal uint32) string {
	if column := v.Columns[name]; column != nil {
		return column.lookup()
	}
	sets := v.sets(name)
	values := slices.Collect(maps.Keys(sets))
	ordered := make([]*Set, len(values))
	for i, value := range values {
		ordered[i] = sets[value]
	}
	return func(ordinal uint32) string {
		for i, set := range ordered {
			if set.Contains(ordinal) {
				return values[i]
			}
		}
		return ""
	}
}

func (c *Column) lookup() func(ordinal uint32) string {
	numbers := sync.OnceValue(func() (numbers []uint32) {
		for rest := c.Numbers; len(rest) > 0; {
			number, size := binary.Uvarint(rest)
			numbers, rest = append(numbers, uint32(number)), rest[size:]
		}
		return numbers
	})
	return func(ordinal uint32) string {
		if number := numbers()[ordinal]; number > 0 {
			return c.Values[number-1]
		}
		return ""
	}
}

// PathOf returns a finding's path.
func (x *Index) PathOf(ordinal uint32) string {
	return x.Files[sort.Search(len(x.Files), func(i int) bool { return x.Files[i].Start > ordinal })-1].Path
}

// PathSet returns the paths that have a finding.
func (x *Index) PathSet() map[string]bool {
	paths := make(map[string]bool, len(x.Files))
	for _, file := range x.Files {
		paths[file.Path] = true
	}
	return paths
}
