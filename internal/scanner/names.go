package scanner

import (
	"slices"
	"strings"

	"vaglio/internal/model/safetext"
	"vaglio/internal/redact"
)

// names numbers distinct strings, so that an entry holds a number instead.
type names struct {
	numbers map[string]uint32
	texts   []string
}

func (n *names) number(text string) uint32 {
	number, known := n.numbers[text]
	if !known {
		if n.numbers == nil {
			n.numbers = map[string]uint32{}
		}
		number, text = uint32(len(n.texts)), strings.Clone(text)
		n.numbers[text], n.texts = number, append(n.texts, text)
	}
	return number
}

// publish redacts, bounds and sorts the names, and returns each one's new number by its old one.
func (n *names) publish(redactor *redact.Redactor, size int) []uint32 {
	type name struct {
		text   string
		number uint32
	}
	n.numbers = nil
	sorted := make([]name, len(n.texts))
	for i, text := range n.texts {
		sorted[i] = name{safetext.FitName(redactor.Text(text), size), uint32(i)}
	}
	slices.SortFunc(sorted, func(a, b name) int { return strings.Compare(a.text, b.text) })
	renumbered := make([]uint32, len(sorted))
	n.texts = n.texts[:0]
	for i, name := range sorted {
		if i == 0 || name.text != sorted[i-1].text {
			n.texts = append(n.texts, name.text)
		}
		renumbered[name.number] = uint32(len(n.texts) - 1)
	}
	return renumbered
}
