package facet

import (
	"encoding/binary"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
)

// Column is a facet that may have nearly as many values as there are findings. A set for each would
// slow publication and every first request, so the sets are made when they are first asked for.
type Column struct {
	Values []string
	// Numbers has a varint for each ordinal: its place in Values, counted from 1, or 0 for no value.
	Numbers []byte

	numbers map[string]uint64
	once    sync.Once
	byValue map[string]*Set
}

func newColumn() *Column { return &Column{numbers: map[string]uint64{}} }

// add takes the next ordinal's value, which is empty for none.
func (c *Column) add(value string) {
	number := c.numbers[value]
	if number == 0 && value != "" {
		value = strings.Clone(value) // It may be a slice of a whole page.
		c.Values = append(c.Values, value)
		number = uint64(len(c.Values))
		c.numbers[value] = number
	}
	c.Numbers = binary.AppendUvarint(c.Numbers, number)
}

func (c *Column) sets() map[string]*Set {
	c.once.Do(func() {
		sets := make([]*Set, len(c.Values))
		c.byValue = make(map[string]*Set, len(sets))
		for i, value := range c.Values {
			sets[i] = roaring.New()
			c.byValue[value] = sets[i]
		}
		for ordinal, rest := uint32(0), c.Numbers; len(rest) > 0; ordinal++ {
			number, size := binary.Uvarint(rest)
			if rest = rest[size:]; number > 0 {
				sets[number-1].Add(ordinal)
			}
		}
	})
	return c.byValue
}
