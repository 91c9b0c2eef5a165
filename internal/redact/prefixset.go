package redact

import (
	"hash/maphash"
	"math/bits"
)

// pieceLength is the most that a member of a prefixSet may have. It bounds the work at each position.
const pieceLength = 64

// prefixSet finds any of many strings in a text. It keeps only their digests: a Bloom filter over their
// first bytes rules out nearly every position, and at the rest each length that such a string has is tried.
// Two strings with one digest are very unlikely (58 bits), and would only make redaction remove more.
type prefixSet struct {
	// width is how many first bytes the filter sees: at most 8, and no member is shorter.
	width int
	// heads has those bytes by the member's digest.
	heads map[uint64]uint64
	// filter holds heads and digests alike. lengths has, for each of its words, a bit for each length behind its heads.
	filter, lengths []uint64
}

var digestSeed = maphash.MakeSeed()

// digest hashes a member. Its low six bits are the member's length minus one.
func digest(member string) uint64 {
	return maphash.String(digestSeed, member)*pieceLength + uint64(len(member)-1) //nolint:gosec // It is not empty.
}

func (p *prefixSet) add(member string) {
	if p.heads == nil {
		p.heads = map[uint64]uint64{}
	}
	p.heads[digest(member)] = p.head(member)
}

// seal must come between the last add and the first find.
func (p *prefixSet) seal() {
	if len(p.heads) == 0 {
		return
	}
	words := 1 << bits.Len(uint(len(p.heads)/2+4))
	p.filter, p.lengths = make([]uint64, words), make([]uint64, words)
	for whole, head := range p.heads {
		word, pattern := probe(p.filter, head)
		p.filter[word] |= pattern
		p.lengths[word] |= 1 << (whole % pieceLength)
		word, pattern = probe(p.filter, whole)
		p.filter[word] |= pattern
	}
}

func (p *prefixSet) head(text string) (packed uint64) {
	for i := range p.width {
		packed = packed<<8 | uint64(text[i])
	}
	return packed
}

// patterns have up to five bits each. Looking one up is quicker than making it.
var patterns = func() (all [1024]uint64) {
	for i := range all {
		for random, n := maphash.Comparable(digestSeed, i), 0; n < 5; random, n = random>>6, n+1 {
			all[i] |= 1 << (random % 64)
		}
	}
	return all
}()

func probe(filter []uint64, key uint64) (word, pattern uint64) {
	high, low := bits.Mul64(key, 0x9e3779b97f4a7c15)
	hash := high ^ low
	return hash >> 32 & uint64(len(filter)-1), patterns[hash%uint64(len(patterns))] //nolint:gosec // The filter is not empty.
}

// find returns, for each position, the longest string there that fits.
func (p *prefixSet) find(text string, fits func(span) bool) (found []span) {
	if len(p.filter) == 0 {
		return nil
	}
	for start, lengths := p.next(text, 0); start >= 0; start, lengths = p.next(text, start+1) {
		for n := bits.Len64(lengths); n > 0; n = bits.Len64(lengths) {
			lengths &^= 1 << (n - 1)
			if s := (span{start, start + n}); s.end <= len(text) && p.holds(digest(text[start:s.end])) && fits(s) {
				found = extend(found, s)
				break
			}
		}
	}
	return found
}

func (p *prefixSet) holds(whole uint64) (known bool) {
	if word, pattern := probe(p.filter, whole); p.filter[word]&pattern == pattern {
		_, known = p.heads[whole]
	}
	return known
}

// next returns the first position that the filter does not rule out, or -1, and the lengths to try there.
func (p *prefixSet) next(text string, from int) (start int, lengths uint64) {
	if len(text)-from < p.width {
		return -1, 0
	}
	filter, recent, mask := p.filter, p.head(text[from:])>>8, ^uint64(0)>>(64-8*p.width)
	for i := from + p.width - 1; i < len(text); i++ {
		recent = recent<<8 | uint64(text[i])
		if word, pattern := probe(filter, recent&mask); filter[word]&pattern == pattern {
			return i + 1 - p.width, p.lengths[word]
		}
	}
	return -1, 0
}
