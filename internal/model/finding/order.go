package finding

import (
	"cmp"
	"strings"
)

// SortKey is what the order of findings goes by, most significant first. Name is a string, or a
// number that sorts as the string does.
type SortKey[Name cmp.Ordered] struct {
	SeverityRank  uint8
	Path          Name
	Line, Column  int32
	Scanner, Rule Name
	Fingerprint   Fingerprint
}

// Compare gives the order in which a scan's findings are published and listed.
func (a *SortKey[Name]) Compare(b *SortKey[Name]) int {
	// cmp.Or evaluates all its arguments, and the first few nearly always decide.
	if order := cmp.Or(cmp.Compare(a.SeverityRank, b.SeverityRank), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Column, b.Column), cmp.Compare(a.Scanner, b.Scanner), cmp.Compare(a.Rule, b.Rule), a.Fingerprint.Compare(b.Fingerprint))
}

func (f *Finding) sortKey() SortKey[string] {
	return SortKey[string]{uint8(f.Severity.Rank()), f.Path, f.Line, f.Column, f.Scanner, f.Rule, f.Fingerprint}
}

// Compare orders findings by their SortKey.
func Compare(a, b *Finding) int {
	first, second := a.sortKey(), b.sortKey()
	return first.Compare(&second)
}

// CompareRules orders rules by scanner and id.
func CompareRules(a, b Rule) int {
	return cmp.Or(strings.Compare(a.Scanner, b.Scanner), strings.Compare(a.ID, b.ID))
}
