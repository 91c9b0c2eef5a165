package evidence

import (
	"context"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/store/db"
)

// Vulnerability is a finding with the CVE ids among its rule and its advisories.
type Vulnerability struct {
	Ordinal uint32
	CVEs    []string
}

// knownVulnerabilities is the result of reading the rows of the findings in among.
type knownVulnerabilities struct {
	among *facet.Set
	list  []Vulnerability
}

// Vulnerabilities returns the vulnerabilities that have a CVE id, in order. It reads their rows once, so it may include some that were deleted since.
func (s *Scan) Vulnerabilities(ctx context.Context, queries *db.Queries) ([]Vulnerability, error) {
	wanted := roaring.And(s.Any(facet.Category, string(finding.Vulnerability)), s.Present)
	if wanted.IsEmpty() {
		return nil, nil
	}
	// A transaction that deleted a finding may have filled the cache, and then rolled back.
	if known := s.vulnerabilities.Load(); known != nil && known.among.AndCardinality(wanted) == wanted.GetCardinality() {
		return known.list, nil
	}
	var list []Vulnerability
	err := s.Each(ctx, queries, wanted.ToArray(), func(ordinal uint32, f *finding.Finding) {
		cves := slices.DeleteFunc(append(f.Metadata.Advisories, f.Rule), func(id string) bool { return !strings.HasPrefix(id, "CVE-") })
		if len(cves) > 0 {
			list = append(list, Vulnerability{ordinal, cves})
		}
	})
	if err == nil {
		s.vulnerabilities.Store(&knownVulnerabilities{wanted, list})
	}
	return list, err
}
