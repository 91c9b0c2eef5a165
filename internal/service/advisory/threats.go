package advisory

import (
	"context"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/store/blob"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
)

// The names of the two lists.
const (
	KEV  = osv.KEV
	EPSS = osv.EPSS
)

var threatLists = []string{KEV, EPSS}

// Threats is what the active generation says of exploitation. A list that it lacks says nothing.
type Threats struct {
	known, likely osv.ThreatList
}

// Of returns the greatest threat among a finding's rule and its advisories.
func (t *Threats) Of(rule string, advisories []string) apitype.Threat {
	return apitype.Threat{Exploited: highest(t.known, rule, advisories) > 0, EPSS: highest(t.likely, rule, advisories)}
}

func highest(list osv.ThreatList, rule string, advisories []string) float64 {
	found := list[rule]
	for _, id := range advisories {
		found = max(found, list[id])
	}
	return found
}

// lastRead holds a cachedList under the name of each list. EPSS is large, so the whole process shares one copy.
var lastRead sync.Map

type cachedList struct {
	digest string
	list   osv.ThreatList
}

// ActiveThreats returns those of the active generation's lists that are named.
func ActiveThreats(ctx context.Context, queries *db.Queries, names ...string) (*Threats, error) {
	active, _, err := inUse(ctx, queries)
	if err != nil {
		return nil, err
	}
	lists := map[string]osv.ThreatList{}
	for _, name := range names {
		if row, found := active.find(name); found {
			if lists[name], err = readThreatList(ctx, queries, row.AdvisoryPack); err != nil {
				return nil, err
			}
		}
	}
	return &Threats{lists[KEV], lists[EPSS]}, nil
}

// ActiveCatalogue returns the digest of the active generation's KEV list, or "" if it has none.
func ActiveCatalogue(ctx context.Context, queries *db.Queries) (string, error) {
	active, _, err := inUse(ctx, queries)
	row, _ := active.find(KEV)
	return row.AdvisoryPack.Digest, err
}

// readThreatList holds no lock while it reads, since a caller that waited for it might hold the pool's last connection.
func readThreatList(ctx context.Context, queries *db.Queries, pack db.AdvisoryPack) (osv.ThreatList, error) {
	if cached, found := lastRead.Load(pack.Ecosystem); found && cached.(cachedList).digest == pack.Digest {
		return cached.(cachedList).list, nil
	}
	content, err := io.ReadAll(blob.NewReader(ctx, queries, pack.BlobID))
	if err != nil {
		return nil, err
	}
	list, err := osv.ReadThreats(content)
	if err == nil {
		lastRead.Store(pack.Ecosystem, cachedList{pack.Digest, list})
	}
	return list, err
}

// InScan returns, by ordinal, the threat of each finding that has one. A finding that was known to be exploited when it was published stays so.
func (t *Threats) InScan(ctx context.Context, queries *db.Queries, scan *evidence.Scan) (map[uint32]apitype.Threat, error) {
	threats := map[uint32]apitype.Threat{}
	for ordinal := range roaring.Values(scan.Any(facet.Exploited, facet.Yes)) {
		threats[ordinal] = apitype.Threat{Exploited: true}
	}
	if len(t.known)+len(t.likely) == 0 {
		return threats, nil
	}
	vulnerabilities, err := scan.Vulnerabilities(ctx, queries)
	for _, v := range vulnerabilities {
		threat := t.Of("", v.CVEs)
		if threat.Exploited = threat.Exploited || threats[v.Ordinal].Exploited; threat != (apitype.Threat{}) {
			threats[v.Ordinal] = threat
		}
	}
	return threats, err
}

// ExploitedIn returns the findings of a scan that are known to be exploited, whatever their state.
func ExploitedIn(ctx context.Context, queries *db.Queries, scan *evidence.Scan) (*facet.Set, error) {
	if scan.Any(facet.Category, string(finding.Vulnerability)).IsEmpty() {
		return scan.Any(facet.Exploited, facet.Yes), nil
	}
	catalogue, err := ActiveThreats(ctx, queries, KEV)
	if err != nil {
		return nil, err
	}
	threats, err := catalogue.InScan(ctx, queries, scan)
	return evidence.SetOf(slices.Collect(maps.Keys(threats))), err
}
