package scanner

import (
	"hash/crc32"
	"math"
	"slices"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/redact"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/scanner/protocol"
)

// entry is the little that sorting needs of a finding, so that a million fit in 60 MB. The texts wait in the draft store.
type entry struct {
	// Its names are numbers in the collector's paths, scanners and ruleIDs.
	finding.SortKey[uint32]
	place stored
	twins int32
	// checksum numbers twins at one position the same way, whatever order they arrive in.
	checksum uint32
	// byChecksum numbers its twins by that alone.
	byChecksum bool
}

type ruleKey struct{ scanner, rule uint32 }

// collector is the Sink of one run. Nothing can be redacted until the last secret is known, so it keeps drafts as they come.
type collector struct {
	limits        protocol.Limits
	spool         *spool
	fingerprinter *finding.Fingerprinter
	counted       func(findings int)

	secrets                  redact.Reported
	store                    draftStore
	record                   []byte
	entries                  []entry
	paths, scanners, ruleIDs names
	rules                    map[ruleKey]stored
	categories               map[finding.Category]int
}

func newCollector(run string, request protocol.Request, spool *spool, scratch string, counted func(int)) *collector {
	return &collector{
		limits: request.Limits, spool: spool, fingerprinter: finding.NewFingerprinter(request.FingerprintKey, run), counted: counted,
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
	// The matcher's twins are versions of one package in one file. They were numbered before they had lines.
	isMatch := draft.Scanner == osv.Scanner && draft.Metadata.Match != ""
	if isMatch {
		kept.Line, kept.Metadata.Dependency = 0, finding.Dependency{}
	}
	c.encode(kept)
	checksum := crc32.ChecksumIEEE(c.record)
	kept.Line, kept.Metadata.Dependency = draft.Line, draft.Metadata.Dependency
	// What follows stays out of the checksum, so that twins keep the numbers that they have in stored scans.
	if draft.ToolLineHash != "" {
		kept.Metadata.LineHash = c.fingerprinter.LineHash(draft.ToolLineHash)
		kept.Metadata.StartsEarlier = draft.Begins > 0 && draft.Begins < draft.Line
	}
	if draft.Category == finding.Secret {
		describeSecret(&kept, c.fingerprinter)
	}
	if draft.ToolLineHash != "" || draft.Category == finding.Secret || isMatch {
		c.encode(kept)
	}
	path, severity := c.paths.number(draft.Path), uint8(kept.Severity.Rank())
	place, err := c.keep(uint32(severity)<<28 | path)
	if err != nil {
		return err
	}
	for _, secret := range sharedSecrets(&kept) {
		c.secrets.Add(secret)
	}
	// append grows a long list by a quarter at a time, which leaves four times its size as garbage.
	// One large step does not, and capacity that is never written to takes no memory.
	if n := len(c.entries); n == cap(c.entries) && n > 100_000 {
		c.entries = append(make([]entry, 0, min(10*n, c.limits.Findings)), c.entries...)
	}
	c.entries = append(c.entries, entry{
		place: place, checksum: checksum, byChecksum: isMatch,
		SortKey: finding.SortKey[uint32]{
			SeverityRank: severity, Path: path, Line: max(draft.Line, 0), Column: max(draft.Column, 0),
			Scanner: c.scanners.number(draft.Scanner), Rule: c.ruleIDs.number(draft.Rule), Fingerprint: c.fingerprinter.Of(draft),
		},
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
	// Cutting texts to size can save at most what the upload held. Drafts beyond that can never fit in the spool.
	if c.store.size > c.spool.capacity+c.limits.UploadBytes {
		return stored{}, c.spool.errTooLarge()
	}
	return c.store.add(c.record, group)
}

// redactor must not be called before the last secret has been reported.
func (c *collector) redactor() *redact.Redactor { return c.secrets.Redactor() }

// order gives names their published form, numbers the twins and sorts the entries.
func (c *collector) order(redactor *redact.Redactor) {
	paths := c.paths.publish(redactor, finding.MaxPath)
	scanners, ruleIDs := c.scanners.publish(redactor, finding.MaxName), c.ruleIDs.publish(redactor, finding.MaxName)
	rules := make(map[ruleKey]stored, len(c.rules))
	for key, place := range c.rules {
		key = ruleKey{scanners[key.scanner], ruleIDs[key.rule]}
		if first, merged := rules[key]; !merged || place.compare(first) < 0 {
			rules[key] = place
		}
	}
	c.rules = rules
	for i := range c.entries {
		e := &c.entries[i]
		e.Path, e.Scanner, e.Rule = paths[e.Path], scanners[e.Scanner], ruleIDs[e.Rule]
	}
	numberTwins(c.entries)
	slices.SortFunc(c.entries, func(a, b entry) int { return a.Compare(&b.SortKey) })
}
