package client

import (
	"cmp"
	"maps"
	"net/url"
	"slices"

	"vaglio/internal/model/apitype"
)

// Selection is a scan's findings by some of its scanners, or by all if none is named.
type Selection struct {
	ScanID   int64
	Scanners []string
	// overlaps has the target of each scanner whose findings stand in several scans, as they do after an incomplete one.
	overlaps map[string]string
}

// Standing lists the findings that a gate judged, the latest scan first.
func Standing(judged apitype.ProjectGate) []Selection {
	byScan := map[int64]Selection{}
	for _, part := range judged.Parts {
		for _, id := range part.ScanIDs {
			selection, known := byScan[id]
			if !known {
				selection = Selection{ScanID: id, overlaps: map[string]string{}}
			}
			if len(part.ScanIDs) > 1 {
				selection.overlaps[part.Scanner] = part.Target
			}
			selection.Scanners = append(selection.Scanners, part.Scanner)
			byScan[id] = selection
		}
	}
	return slices.SortedFunc(maps.Values(byScan), func(a, b Selection) int { return cmp.Compare(b.ScanID, a.ScanID) })
}

// narrow returns the query with the selection's scanners.
func (s Selection) narrow(query url.Values) url.Values {
	narrowed := url.Values{"scanner": s.Scanners}
	maps.Copy(narrowed, query)
	return narrowed
}

// repeats remembers in which scan each finding of overlapping selections came first.
type repeats map[[2]string]int64

// has reports whether another scan of the same target has shown the finding already.
func (r repeats) has(from Selection, f *apitype.Finding) bool {
	target, overlaps := from.overlaps[f.Scanner]
	if !overlaps {
		return false
	}
	key := [2]string{target, f.Fingerprint}
	r[key] = cmp.Or(r[key], from.ScanID)
	return r[key] != from.ScanID
}
