package history

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"time"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/model/identity"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
)

// member is one current finding of an alert. It names no scan, so that an unchanged rescan leaves the alert as it is.
type member struct {
	part          int64
	identity, key identity.ID
	row           int64
	severity      finding.Severity
	state         finding.State
	// expires is when its decision ends, in Unix microseconds, or 0.
	expires int64
	// onDefault says that the part is the default branch's, and gateSecret that "any secret fails" counts the finding.
	onDefault, gateSecret bool
	// blocked says that the policy always blocks it.
	blocked bool
	// exploited says that it is known to be exploited.
	exploited bool
}

func (t *Tx) memberOf(c change) member {
	state := finding.State(c.from.state(c.Ordinal))
	return member{
		part: c.part.ID, identity: c.Identity, key: c.Key, row: c.from.Layout.Row(c.Ordinal),
		severity: finding.Severity(c.from.severity(c.Ordinal)), state: state, expires: c.from.expiry(c.Ordinal, state),
		onDefault: t.isDefault(c.part), gateSecret: c.from.gateSecrets.Contains(c.Ordinal), blocked: c.from.blocked.Contains(c.Ordinal),
		exploited: c.from.exploited.Contains(c.Ordinal),
	}
}

func (t *Tx) isDefault(part *db.Part) bool {
	branch, release := SplitRef(part.Ref)
	return release == "" && branch == t.Project.DefaultBranch
}

// membersVersion begins the stored form, which users' databases hold: add a version rather than change it.
const membersVersion = 1

// The flags of a stored member.
const (
	flagOnDefault = 1 << iota
	flagGateSecret
	flagOwnKey
	flagExpires
	flagBlocked
	flagExploited
)

var errMembers = errors.New("an alert's stored findings are damaged, or come from a newer Vaglio")

func encodeMembers(members []member) []byte {
	b := append(make([]byte, 0, 32*len(members)+1), membersVersion)
	for _, m := range members {
		var flags byte
		for flag, set := range [...]bool{m.onDefault, m.gateSecret, m.key != m.identity, m.expires != 0, m.blocked, m.exploited} {
			if set {
				flags |= 1 << flag
			}
		}
		b = append(b, flags, byte(m.severity.Rank()), byte(slices.Index(finding.States, m.state)))
		if b = append(b, m.identity[:]...); flags&flagOwnKey != 0 {
			b = append(b, m.key[:]...)
		}
		if flags&flagExpires != 0 {
			b = binary.AppendVarint(b, m.expires)
		}
		b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(m.part)), uint64(m.row))
	}
	return b
}

func decodeMembers(stored []byte) (members []member, err error) {
	reader := bytes.NewReader(stored)
	if version, _ := reader.ReadByte(); version != membersVersion {
		return nil, errMembers
	}
	for reader.Len() > 0 {
		var head [3]byte
		var m member
		_, _ = reader.Read(head[:]) // If the data ends early, reading the row fails.
		_, _ = reader.Read(m.identity[:])
		if m.key = m.identity; head[0]&flagOwnKey != 0 {
			_, _ = reader.Read(m.key[:])
		}
		if head[0]&flagExpires != 0 {
			m.expires, _ = binary.ReadVarint(reader)
		}
		part, _ := binary.ReadUvarint(reader)
		row, err := binary.ReadUvarint(reader)
		if err != nil || int(head[1]) >= len(finding.Severities) || int(head[2]) >= len(finding.States) {
			return nil, errMembers
		}
		m.part, m.row, m.severity, m.state = int64(part), int64(row), finding.Severities[head[1]], finding.States[head[2]]
		m.onDefault, m.gateSecret, m.blocked = head[0]&flagOnDefault != 0, head[0]&flagGateSecret != 0, head[0]&flagBlocked != 0
		m.exploited = head[0]&flagExploited != 0
		members = append(members, m)
	}
	return members, nil
}

// weight is what one problem adds to a gate's counts, however many findings report it.
type weight struct {
	// severity is the worst among the findings that count, or empty if none does.
	severity                   finding.Severity
	secret, blocked, exploited bool
}

func (w weight) with(severity finding.Severity, gateSecret, blocked, exploited bool) weight {
	if w.severity == "" || severity.Rank() < w.severity.Rank() {
		w.severity = severity
	}
	w.secret, w.blocked, w.exploited = w.secret || gateSecret, w.blocked || blocked, w.exploited || exploited
	return w
}

func (w weight) addTo(counts *gate.Counts, times int) {
	if w.severity != "" {
		counts.Severities[w.severity] += times
	}
	if w.secret {
		counts.Secrets += times
	}
	if w.exploited {
		counts.Exploited += times
	}
	if w.blocked {
		counts.Blocked += times
	}
}

// weightOnDefault is what an alert adds to the default branch's counts.
func weightOnDefault(members []member) (w weight) {
	for _, m := range members {
		if m.onDefault && m.state.Counts() {
			w = w.with(m.severity, m.gateSecret, m.blocked, m.exploited)
		}
	}
	return w
}

// stateOf gives an alert the state of its findings. If they differ, the one that leaves most to do wins.
func stateOf(members []member) finding.State {
	return slices.MinFunc(members, func(a, b member) int {
		return slices.Index(finding.States, a.state) - slices.Index(finding.States, b.state)
	}).state
}

// lastExpiry keeps a far expiry within the year 9999 in every time zone. JSON cannot hold a later one, which would fail every list of alerts.
var lastExpiry = time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC).UnixMicro()

// firstExpiry is when the first of the decisions on the findings ends, or nil.
func firstExpiry(members []member) (first *time.Time) {
	for _, m := range members {
		if m.expires != 0 && (first == nil || m.expires < first.UnixMicro()) {
			first = new(time.UnixMicro(min(m.expires, lastExpiry)))
		}
	}
	return first
}

// Located is one current finding of an alert.
type Located struct {
	Part      db.Part
	FindingID int64
}

// Locate returns an alert's current findings.
func (r *Reader) Locate(ctx context.Context, alert db.Alert) ([]Located, error) {
	all, err := r.LocateAll(ctx, []db.Alert{alert})
	return all[alert.ID], err
}

// LocateAll returns, by alert, the current findings of several.
func (r *Reader) LocateAll(ctx context.Context, alerts []db.Alert) (map[int64][]Located, error) {
	members, partIDs := map[int64][]member{}, map[int64]bool{}
	for _, alert := range alerts {
		decoded, err := decodeMembers(alert.Members)
		if err != nil {
			return nil, err
		}
		members[alert.ID] = decoded
		for _, m := range decoded {
			partIDs[m.part] = true
		}
	}
	stored, err := r.Queries.PartsByID(ctx, slices.Collect(maps.Keys(partIDs)))
	if err != nil {
		return nil, err
	}
	parts := map[int64]db.Part{}
	for _, part := range stored {
		parts[part.ID] = part
	}
	var places []evidence.Place
	for _, list := range members {
		for _, m := range list {
			for _, scanID := range parts[m.part].ScanIds {
				places = append(places, evidence.Place{ScanID: scanID, Key: m.key})
			}
		}
	}
	found, err := evidence.Find(ctx, r.Queries, places)
	located := map[int64][]Located{}
	for alertID, list := range members {
		for _, m := range list {
			for _, scanID := range parts[m.part].ScanIds {
				if entry, ok := found[evidence.Place{ScanID: scanID, Key: m.key}]; ok && entry.Identity == m.identity {
					located[alertID] = append(located[alertID], Located{parts[m.part], finding.ID(scanID, entry.Ordinal)})
					break
				}
			}
		}
	}
	return located, err
}
