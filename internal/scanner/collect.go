package scanner

import (
	"cmp"
	"hash/crc32"
	"math"
	"slices"
	"sync"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/redact"
	"vaglio/internal/scanner/protocol"
)

// entry is what ordering needs of a finding. A million of them fit in 60 MB; the texts wait in the draft store.
type entry struct {
	fingerprint         finding.Fingerprint
	place               stored
	path, scanner, rule uint32
	line, column, twins int32
	// checksum numbers twins at one position the same way, whatever order they arrive in.
	checksum uint32
	severity uint8
}

type ruleKey struct{ scanner, rule uint32 }

// collector is the Sink of one run. Nothing can be redacted until the last secret is known, so it keeps drafts as they come.
type collector struct {
	limits     protocol.Limits
	spool      *spool
	identities *identities
	// keyed makes the digests other than fingerprints, which another goroutine makes.
	keyed   *finding.Fingerprinter
	counted func(findings int)

	store                    draftStore
	record                   []byte
	entries                  []entry
	paths, scanners, ruleIDs names
	rules                    map[ruleKey]stored
	categories               map[finding.Category]int
}

func newCollector(run string, request protocol.Request, spool *spool, scratch string, counted func(int)) *collector {
	return &collector{
		limits: request.Limits, spool: spool, identities: newIdentities(finding.NewFingerprinter(request.FingerprintKey, run)), counted: counted,
		keyed: finding.NewFingerprinter(request.FingerprintKey, run),
		store: draftStore{scratch: scratch}, rules: map[ruleKey]stored{}, categories: map[finding.Category]int{},
	}
}

// Finding implements finding.Sink.
func (c *collector) Finding(draft *finding.Draft) error {
	if len(c.entries) >= c.limits.Findings {
		return fault.TooManyFindings.New("The scan has more than the %d findings that --max-findings allows.", c.limits.Findings)
	}
	kept := *draft
	kept.Metadata.Masked = draft.Unrecognisable
	c.encode(kept)
	checksum := crc32.ChecksumIEEE(c.record)
	// What follows stays out of the checksum, so that twins keep the numbers that they have in stored scans.
	if draft.ToolLineHash != "" {
		kept.Metadata.LineHash = c.keyed.LineHash(draft.ToolLineHash)
	}
	if draft.Category == finding.Secret {
		describeSecret(&kept, c.keyed)
	}
	if draft.ToolLineHash != "" || draft.Category == finding.Secret {
		c.encode(kept)
	}
	path, severity := c.paths.number(draft.Path), uint8(kept.Severity.Rank())
	place, err := c.keep(uint32(severity)<<28 | path)
	if err != nil {
		return err
	}
	if err := c.identities.add(kept, len(c.record)); err != nil {
		return err
	}
	// Growing by quarters would leave the system to take back four times the list. Room that is never used costs nothing.
	if n := len(c.entries); n == cap(c.entries) && n > 100_000 {
		c.entries = append(make([]entry, 0, min(10*n, c.limits.Findings)), c.entries...)
	}
	c.entries = append(c.entries, entry{
		place: place, checksum: checksum,
		path: path, scanner: c.scanners.number(draft.Scanner), rule: c.ruleIDs.number(draft.Rule),
		line: max(draft.Line, 0), column: max(draft.Column, 0), severity: severity,
	})
	c.categories[draft.Category]++
	if len(c.entries)%4096 == 0 {
		c.counted(len(c.entries))
	}
	return nil
}

// encode makes the draft's record, without the names, which its entry holds as numbers.
func (c *collector) encode(draft finding.Draft) {
	draft.Scanner, draft.Rule, draft.Path = "", "", ""
	c.record = draft.Append(c.record[:0])
}

// Rule implements finding.Sink.
func (c *collector) Rule(rule finding.Rule) (err error) {
	key := ruleKey{c.scanners.number(rule.Scanner), c.ruleIDs.number(rule.ID)}
	if _, known := c.rules[key]; !known {
		c.record = rule.Append(c.record[:0])
		c.rules[key], err = c.keep(math.MaxUint32)
	}
	return err
}

func (c *collector) keep(group uint32) (stored, error) {
	// Cutting shrinks drafts only by what the input really held; the rest is expansion that can never fit.
	if c.store.size > c.spool.capacity+c.limits.UploadBytes {
		return stored{}, c.spool.errTooLarge()
	}
	return c.store.add(c.record, group)
}

// redactor is for after the last secret has been reported.
func (c *collector) redactor() (*redact.Redactor, error) {
	err := c.identities.relay.Finish()
	return c.identities.secrets.Redactor(), err
}

// order gives names their published form, numbers the twins and sorts the entries as finding.Compare would.
func (c *collector) order(redactor *redact.Redactor) {
	paths := c.paths.publish(redactor, finding.MaxPath)
	scanners, ruleIDs := c.scanners.publish(redactor, finding.MaxName), c.ruleIDs.publish(redactor, finding.MaxName)
	rules := make(map[ruleKey]stored, len(c.rules))
	for key, place := range c.rules {
		key = ruleKey{scanners[key.scanner], ruleIDs[key.rule]}
		if first, merged := rules[key]; !merged || place.before(first) {
			rules[key] = place
		}
	}
	c.rules = rules
	for i, fingerprint := range c.identities.fingerprints {
		e := &c.entries[i]
		e.fingerprint, e.path, e.scanner, e.rule = fingerprint, paths[e.path], scanners[e.scanner], ruleIDs[e.rule]
	}
	c.identities = nil
	numberTwins(c.entries)
	sortEntries(c.entries, 4)
}

func compareEntries(a, b *entry) int {
	if a.severity != b.severity || a.path != b.path {
		return cmp.Compare(uint64(a.severity)<<32|uint64(a.path), uint64(b.severity)<<32|uint64(b.path))
	}
	if a.line != b.line {
		return cmp.Compare(a.line, b.line)
	}
	return cmp.Or(cmp.Compare(a.column, b.column), cmp.Compare(a.scanner, b.scanner), cmp.Compare(a.rule, b.rule), a.fingerprint.Compare(b.fingerprint))
}

// sortEntries splits a long list around its middle entry, up to that many times over, and sorts the parts side by side.
func sortEntries(entries []entry, splits int) {
	if splits == 0 || len(entries) < 10_000 {
		slices.SortFunc(entries, func(a, b entry) int { return compareEntries(&a, &b) })
		return
	}
	pivot, lower := entries[len(entries)/2], 0
	for i := range entries {
		if compareEntries(&entries[i], &pivot) < 0 {
			entries[i], entries[lower] = entries[lower], entries[i]
			lower++
		}
	}
	var other sync.WaitGroup
	other.Go(func() { sortEntries(entries[:lower], splits-1) })
	sortEntries(entries[lower:], splits-1)
	other.Wait()
}
