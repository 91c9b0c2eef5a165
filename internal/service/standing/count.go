package standing

import (
	"context"
	"crypto/sha256"
	"fmt"

	"vaglio/internal/model/gate"
	"vaglio/internal/service/advisory"
	"vaglio/internal/service/history"
)

const cachedCounts = 1024

// countKey is a digest of all that the counts of some parts depend on.
type countKey [sha256.Size]byte

// count remembers its results, because counting reads every finding's identity and a waiting CI job asks four times a second.
func (s *Service) count(ctx context.Context, reader *history.Reader, b basis) (counts gate.Counts, err error) {
	policy := b.project.Policy
	onlyNew, catalogue := b.otherBranch && policy.OnlyNew, ""
	if policy.FailOnExploited {
		if catalogue, err = advisory.ActiveCatalogue(ctx, reader.Queries); err != nil {
			return counts, err
		}
	}
	inputs := fmt.Appendf(nil, "%t %t %q %q", onlyNew, policy.FailOnExploited, catalogue, policy.AlwaysBlock.Key())
	for _, part := range b.parts {
		inputs = fmt.Appendf(inputs, " %q", part.Scanner)
		for _, id := range part.ScanIds {
			inputs = fmt.Appendf(inputs, " %d@%d", id, b.scans[id].FindingsRevision)
		}
	}
	key := countKey(sha256.Sum256(inputs))
	counts, known := s.counts.Get(key)
	if !known {
		if counts, err = reader.Count(ctx, b.parts, onlyNew); err == nil {
			s.counts.Add(key, counts)
		}
	}
	return counts, err
}
