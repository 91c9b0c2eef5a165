package advisory

import (
	"context"
	"io"
	"sync"

	"vaglio/internal/scanner/osv"
	"vaglio/internal/store/blob"
	"vaglio/internal/store/db"
)

// The names of the two lists.
const (
	KEV  = osv.KEV
	EPSS = osv.EPSS
)

var threatLists = []string{KEV, EPSS}

// Threats is what the active generation says of exploitation. A list that it lacks says nothing.
type Threats struct{ known, likely osv.ThreatList }

// Exploited reports whether KEV lists a finding's rule or one of its advisories.
func (t *Threats) Exploited(rule string, advisories []string) bool {
	return highest(t.known, rule, advisories) > 0
}

// Probability returns the highest that EPSS gives any of them, or 0.
func (t *Threats) Probability(rule string, advisories []string) float64 {
	return highest(t.likely, rule, advisories)
}

func highest(list osv.ThreatList, rule string, advisories []string) float64 {
	found := list[rule]
	for _, id := range advisories {
		found = max(found, list[id])
	}
	return found
}

// ThreatCache keeps the lists that were read last. Its zero value is ready for use.
type ThreatCache struct {
	mutex sync.Mutex
	lists map[string]cachedList
}

type cachedList struct {
	digest string
	list   osv.ThreatList
}

// Active returns those of the active generation's lists that are named.
func (c *ThreatCache) Active(ctx context.Context, queries *db.Queries, names ...string) (*Threats, error) {
	active, _, err := inUse(ctx, queries)
	if err != nil {
		return nil, err
	}
	lists := map[string]osv.ThreatList{}
	for _, name := range names {
		if row, found := active.find(name); found {
			if lists[name], err = c.read(ctx, queries, row.AdvisoryPack); err != nil {
				return nil, err
			}
		}
	}
	return &Threats{lists[KEV], lists[EPSS]}, nil
}

// read holds no lock while it reads, since a caller that waited for it might hold the pool's last connection.
func (c *ThreatCache) read(ctx context.Context, queries *db.Queries, pack db.AdvisoryPack) (osv.ThreatList, error) {
	c.mutex.Lock()
	cached := c.lists[pack.Ecosystem]
	c.mutex.Unlock()
	if cached.digest == pack.Digest {
		return cached.list, nil
	}
	content, err := io.ReadAll(blob.NewReader(ctx, queries, pack.BlobID))
	if err != nil {
		return nil, err
	}
	list, err := osv.ReadThreats(content)
	if err != nil {
		return nil, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.lists == nil {
		c.lists = map[string]cachedList{}
	}
	c.lists[pack.Ecosystem] = cachedList{pack.Digest, list}
	return list, nil
}
