package scanner

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/safetext"
	"vaglio/internal/redact"
	"vaglio/internal/scanner/protocol"
)

const (
	// batchBytes of drafts are sealed at a time, which is also the usual size of a page.
	batchBytes = 512 << 10

	maxCoverageRows  = 1000
	maxCoverageNotes = 25
	maxCoverageText  = 500
)

// result is a sealed result. It never changes.
type result struct {
	manifest protocol.Manifest
	file     *spoolFile
	pages    []page
	sbom     extent
}

type page struct {
	place        extent
	first, count int
	digest       string
}

// evidence is what reading the input gave, besides the findings.
type evidence struct {
	coverage     []finding.Coverage
	redactor     *redact.Redactor
	sbom         []byte
	components   int
	checked      protocol.Bits
	matches      string
	provenance   protocol.Provenance
	acceptedGaps []string
	// fixedText names the engine whose messages and rules are Vaglio's own text, with nothing from the input.
	// Removing a reported word from a text that everyone knows would give the word away.
	fixedText string
}

// sealer redacts and encodes a collector's records into the spool.
type sealer struct {
	*collector
	redactor     *redact.Redactor
	file         *spoolFile
	fixedText    string
	acceptedGaps []string
}

func seal(ctx context.Context, id protocol.Identity, c *collector, found evidence) (_ *result, err error) {
	if err := c.store.finish(); err != nil {
		return nil, err
	}
	s := sealer{collector: c, redactor: found.redactor, fixedText: found.fixedText, acceptedGaps: found.acceptedGaps}
	c.order(s.redactor)
	if s.file, err = c.spool.create(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.file.remove()
		}
	}()
	rules, summary := s.tally()
	sealed := &result{file: s.file}
	if sealed.pages, err = s.writeStream(ctx, rules); err != nil {
		return nil, err
	}
	summary.Components = found.components
	m := protocol.Manifest{
		Schema: protocol.SchemaVersion, Run: id.Run, RequestDigest: id.Request,
		Rules: len(rules), Findings: len(c.entries), Pages: len(sealed.pages), Summary: summary,
	}
	if m.Coverage, err = s.publishCoverage(found.coverage, summary); err != nil {
		return nil, err
	}
	stream := protocol.NewStream()
	for _, page := range sealed.pages {
		stream.Add(page.digest)
		m.Bytes += int64(page.place.size)
	}
	if found.sbom != nil {
		if sealed.sbom, err = s.file.add(found.sbom); err != nil {
			return nil, err
		}
		m.Artifacts = []protocol.Artifact{{Kind: protocol.SBOM, Size: int64(len(found.sbom)), Digest: protocol.Digest(found.sbom), Provenance: found.provenance, Checked: found.checked, Matches: found.matches}}
	}
	if err := s.file.whole(); err != nil {
		return nil, err
	}
	m.Status, m.StreamDigest = protocol.StatusOf(m.Coverage), stream.Digest()
	m.Digest = m.Sum()
	sealed.manifest = m
	return sealed, nil
}

// tally returns the rules that findings use, in order, and the summary.
func (s *sealer) tally() ([]ruleKey, protocol.Summary) {
	used := map[ruleKey]struct{}{}
	severities, scanners := make([]int, len(finding.Severities)), make([]int, len(s.scanners.texts))
	for i := range s.entries {
		e := &s.entries[i]
		used[ruleKey{e.Scanner, e.Rule}] = struct{}{}
		severities[e.SeverityRank]++
		scanners[e.Scanner]++
	}
	maps.DeleteFunc(used, func(key ruleKey, _ struct{}) bool { _, described := s.rules[key]; return !described })
	rules := slices.SortedFunc(maps.Keys(used), func(a, b ruleKey) int { return cmp.Or(cmp.Compare(a.scanner, b.scanner), cmp.Compare(a.rule, b.rule)) })
	return rules, protocol.Summary{Severities: nonZero(finding.Severities, severities), Categories: s.categories, Scanners: nonZero(s.scanners.texts, scanners)}
}

func nonZero[K comparable](keys []K, counts []int) map[K]int {
	found := map[K]int{}
	for i, count := range counts {
		if count > 0 {
			found[keys[i]] = count
		}
	}
	return found
}

// writeStream seals batches on every core. The file has the pages in the order in which they were finished,
// and the returned list has them in the order of the stream.
func (s *sealer) writeStream(ctx context.Context, rules []ruleKey) ([]page, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	var batches []*[]page
	write := func(base, count int, place func(i int) stored, encode func(b []byte, i int, record string) ([]byte, error)) {
		for next := 0; next < count && ctx.Err() == nil; {
			first, pages := next, new([]page)
			for size := 0; next < count && size < batchBytes; next++ {
				size += int(place(next).size)
			}
			end := next
			batches = append(batches, pages)
			group.Go(func() (err error) {
				*pages, err = s.writeBatch(base, first, end, place, encode)
				return err
			})
		}
	}
	write(0, len(rules), func(i int) stored { return s.rules[rules[i]] },
		func(b []byte, i int, record string) ([]byte, error) { return s.appendRule(b, rules[i], record) })
	write(len(rules), len(s.entries), func(i int) stored { return s.entries[i].place }, s.appendFinding)
	interrupted := ctx.Err()
	if err := cmp.Or(group.Wait(), interrupted); err != nil {
		return nil, err
	}
	var pages []page
	for _, batch := range batches {
		pages = append(pages, *batch...)
	}
	return pages, nil
}

func (s *sealer) writeBatch(base, first, end int, place func(int) stored, encode func([]byte, int, string) ([]byte, error)) ([]page, error) {
	wanted := make([]stored, end-first)
	for i := range wanted {
		wanted[i] = place(first + i)
	}
	drafts, err := s.store.read(wanted)
	if err != nil {
		return nil, err
	}
	var pages []page
	records := make([]byte, 0, min((end-first)<<10, batchBytes*3/2))
	flush := func(size, next int) error {
		written, err := s.file.add(records[:size])
		pages = append(pages, page{written, base + first, next - first, protocol.Digest(records[:size])})
		records, first = append(records[:0], records[size:]...), next
		return err
	}
	start := first // flush moves first on.
	for n, draft := range drafts {
		i, before := start+n, len(records)
		records, err = encode(records, i, draft)
		if err == nil && len(records) > s.limits.PageBytes && before > 0 {
			err = flush(before, i)
		}
		if err != nil {
			return nil, err
		}
	}
	err = flush(len(records), end)
	return pages, err
}

func (s *sealer) hasFixedText(scanner uint32) bool {
	return s.fixedText != "" && s.scanners.texts[scanner] == s.fixedText
}

func (s *sealer) appendRule(b []byte, key ruleKey, record string) ([]byte, error) {
	var rule finding.Rule
	decoder := finding.NewDecoder(record)
	err := decoder.Rule(&rule)
	rule.Scanner, rule.ID = s.scanners.texts[key.scanner], s.ruleIDs.texts[key.rule]
	redactor := s.redactor
	if s.hasFixedText(key.scanner) {
		redactor = redact.New(nil)
	}
	rule.Title, rule.Help = redactor.Text(rule.Title), redactor.Text(rule.Help)
	rule.Fit()
	return rule.Append(b), err
}

func (s *sealer) appendFinding(b []byte, i int, record string) ([]byte, error) {
	var draft finding.Draft
	decoder := finding.NewDecoder(record)
	if err := decoder.Draft(&draft); err != nil {
		return nil, err
	}
	e, message := &s.entries[i], draft.Message
	s.redactor.Draft(&draft)
	if s.hasFixedText(e.Scanner) {
		draft.Message = redact.New(nil).Text(message)
	}
	draft.Scanner, draft.Rule, draft.Path = s.scanners.texts[e.Scanner], s.ruleIDs.texts[e.Rule], s.paths.texts[e.Path]
	draft.Fingerprint, draft.Twins = e.Fingerprint, e.twins
	return draft.AppendFitted(b, s.limits.FindingBytes), nil
}

func (s *sealer) publishCoverage(coverage []finding.Coverage, summary protocol.Summary) ([]finding.Coverage, error) {
	if len(coverage) > maxCoverageRows {
		return nil, fault.ReportInvalid.New("The reports name more than %d different tools.", maxCoverageRows)
	}
	passGapsToMatcher(coverage)
	for i := range coverage {
		row := &coverage[i]
		row.Problems, row.Unchecked = row.Problems[:min(len(row.Problems), maxCoverageNotes)], row.Unchecked[:min(len(row.Unchecked), maxCoverageNotes)]
		row.EachText(s.redactor.Text)
		row.Scanner = safetext.FitName(row.Scanner, finding.MaxName)
		row.EachText(func(text string) string { return safetext.Fit(text, maxCoverageText) })
		// Gaps are accepted under the names that people see, so this follows redaction.
		row.SettleGaps(s.acceptedGaps)
		row.Findings = summary.Scanners[row.Scanner]
	}
	return coverage, nil
}
