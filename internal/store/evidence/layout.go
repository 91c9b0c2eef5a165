package evidence

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"sort"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
)

// Layout says which row of the findings table holds each of a scan's findings. A scan stores rows only for
// findings that are new or changed, and refers to an earlier scan's for the rest, so a rescan costs what changed.
type Layout []Run

// Run is a stretch of findings whose rows have successive ids.
type Run struct {
	Start, Count uint32
	FirstRow     int64
}

// LastRow is the id of the run's last row.
func (r Run) LastRow() int64 { return r.FirstRow + int64(r.Count) - 1 }

// storedVersion begins the stored forms of layouts and copies. Users' databases hold them: add a version rather than change one.
const storedVersion = 1

var errMalformed = errors.New("a scan's stored evidence is damaged, or comes from a newer Vaglio")

// Add appends the row of the next finding.
func (l *Layout) Add(row int64) {
	start := uint32(0)
	if len(*l) > 0 {
		last := &(*l)[len(*l)-1]
		if row == last.LastRow()+1 {
			last.Count++
			return
		}
		start = last.Start + last.Count
	}
	*l = append(*l, Run{Start: start, Count: 1, FirstRow: row})
}

// Row returns the id of the row that holds the finding, or 0 if the scan has no such ordinal.
func (l Layout) Row(ordinal uint32) int64 {
	at := sort.Search(len(l), func(i int) bool { return l[i].Start+l[i].Count > ordinal })
	if at == len(l) {
		return 0
	}
	return l[at].FirstRow + int64(ordinal-l[at].Start)
}

// Ordinals returns the findings that those rows hold.
func (l Layout) Ordinals(rows []int64) *facet.Set {
	byRow := slices.SortedFunc(slices.Values(l), func(a, b Run) int { return cmp.Compare(a.FirstRow, b.FirstRow) })
	ordinals := roaring.New()
	for _, row := range rows {
		at := sort.Search(len(byRow), func(i int) bool { return byRow[i].LastRow() >= row })
		if at < len(byRow) && byRow[at].FirstRow <= row {
			ordinals.Add(byRow[at].Start + uint32(row-byRow[at].FirstRow))
		}
	}
	return ordinals
}

// RowRanges returns the first and last row of each run of the findings from one ordinal up to another.
func (l Layout) RowRanges(from, to uint32) (firsts, lasts []int64) {
	for _, run := range l {
		if start, end := max(run.Start, from), min(run.Start+run.Count, to); start < end {
			first := run.FirstRow + int64(start-run.Start)
			firsts, lasts = append(firsts, first), append(lasts, first+int64(end-start)-1)
		}
	}
	return firsts, lasts
}

// Encode returns the stored form: for each run its length, and the distance of its first row from the previous run's.
func (l Layout) Encode() []byte {
	b, previous := []byte{storedVersion}, int64(0)
	for _, run := range l {
		b, previous = binary.AppendVarint(binary.AppendUvarint(b, uint64(run.Count)), run.FirstRow-previous), run.FirstRow
	}
	return b
}

// decodeLayout reads the stored form. A scan without one has a row of its own for each finding.
func decodeLayout(scanID int64, stored []byte, size uint32) (layout Layout, err error) {
	if stored == nil {
		return Layout{{Count: size, FirstRow: finding.ID(scanID, 0)}}, nil
	}
	reader := bytes.NewReader(stored)
	if version, _ := reader.ReadByte(); version != storedVersion {
		return nil, errMalformed
	}
	for run := (Run{}); reader.Len() > 0; {
		count, countErr := binary.ReadUvarint(reader)
		distance, distanceErr := binary.ReadVarint(reader)
		if countErr != nil || distanceErr != nil || count > uint64(finding.MaxPerScan-run.Start-run.Count) {
			return nil, errMalformed
		}
		run = Run{Start: run.Start + run.Count, Count: uint32(count), FirstRow: run.FirstRow + distance}
		layout = append(layout, run)
	}
	return layout, nil
}
