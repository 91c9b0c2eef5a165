package identity

import (
	"math"
	"slices"
)

const (
	// maxAlignmentSteps bounds the search for the twins that were added or removed.
	maxAlignmentSteps = 1_000_000
	// Adding a line pushes later lines down, and removing one pulls them up. A shift the other way is that much less likely.
	wrongWayCost = 10
)

// pairAlike pairs candidates that look the same. Their surroundings tell them apart, and else their order, if they are as many.
func (p *passes) pairAlike(before, after []*candidate) {
	p.betweenAnchors(before, after, func(before, after []*candidate) {
		if len(before) == len(after) {
			for i := range before {
				p.join(before[i], after[i])
			}
		}
	})
}

// pairTwins is pairAlike, but also uses line numbers to tell which twins were added or removed.
func (p *passes) pairTwins(before, after []*candidate) {
	for _, c := range after {
		c.addedTwin = true
	}
	p.betweenAnchors(before, after, func(before, after []*candidate) {
		if len(before) <= len(after) {
			for i, j := range align(before, after) {
				p.join(before[i], after[j])
			}
			return
		}
		for j, i := range align(after, before) {
			p.join(before[i], after[j])
		}
	})
}

// betweenAnchors pairs the candidates whose context occurs once on each side, and hands over the stretches between those pairs.
func (p *passes) betweenAnchors(before, after []*candidate, pairStretch func(before, after []*candidate)) {
	const repeated = -1
	places := func(side []*candidate) map[uint64]int {
		byContext := make(map[uint64]int, len(side))
		for i, c := range side {
			if _, seen := byContext[c.context]; seen {
				i = repeated
			}
			byContext[c.context] = i
		}
		return byContext
	}
	inBefore, inAfter := places(before), places(after)
	type anchor struct{ before, after int }
	var anchors []anchor
	for i, c := range before {
		if j, found := inAfter[c.context]; found && j != repeated && inBefore[c.context] == i {
			p.join(c, after[j])
			if len(anchors) == 0 || j > anchors[len(anchors)-1].after {
				anchors = append(anchors, anchor{i, j})
			}
		}
	}
	unpaired := func(side []*candidate) []*candidate {
		return slices.DeleteFunc(slices.Clone(side), func(c *candidate) bool { return c.paired })
	}
	var start anchor
	for _, end := range append(anchors, anchor{len(before), len(after)}) {
		if a, b := unpaired(before[start.before:end.before]), unpaired(after[start.after:end.after]); len(a) > 0 && len(b) > 0 {
			pairStretch(a, b)
		}
		start = end
	}
}

// align returns, for each of the fewer twins, its place among the more. It keeps their order, and picks the pairing
// that needs the least shifting of lines. It returns nothing if two pairings are equally good.
func align(fewer, more []*candidate) []int {
	width := len(more) - len(fewer) + 1
	if len(fewer)*width*width > maxAlignmentSteps {
		return nil
	}
	// best[i][skipped] is the cheapest way to pair fewer[i] with more[i+skipped].
	type way struct {
		cost, previous int
		tied           bool
	}
	shift := func(i, skipped int) int { return int(more[i+skipped].line - fewer[i].line) }
	cost := func(change int) int { return max(change, -change*wrongWayCost) }
	cheapest := func(ways []way, extra func(skipped int) int) way {
		chosen := way{cost: math.MaxInt}
		for skipped, w := range ways {
			if total := w.cost + extra(skipped); total < chosen.cost {
				chosen = way{total, skipped, w.tied}
			} else if total == chosen.cost {
				chosen.tied = true
			}
		}
		return chosen
	}
	best := make([][]way, len(fewer))
	for i := range fewer {
		best[i] = make([]way, width)
		for skipped := range width {
			if i == 0 {
				best[i][skipped] = way{cost: cost(shift(0, skipped))}
				continue
			}
			best[i][skipped] = cheapest(best[i-1][:skipped+1], func(earlier int) int { return cost(shift(i, skipped) - shift(i-1, earlier)) })
		}
	}
	end := cheapest(best[len(fewer)-1], func(int) int { return 0 })
	if end.tied {
		return nil
	}
	places := make([]int, len(fewer))
	for i, skipped := len(fewer)-1, end.previous; i >= 0; i, skipped = i-1, best[i][skipped].previous {
		places[i] = i + skipped
	}
	return places
}
