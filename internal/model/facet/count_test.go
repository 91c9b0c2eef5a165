package facet_test

import (
	"testing"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
)

func TestOnlyADoubtfulSecretIsNotCountedAsOne(t *testing.T) {
	for reason, want := range map[finding.SecretReason]int{"": 1, finding.RandomValue: 1, finding.MaybeExample: 0, finding.NotASecret: 0} {
		index := facet.NewIndex()
		index.Add(&finding.Finding{Category: finding.Secret, Severity: finding.Info, Metadata: finding.Metadata{SecretReason: reason}}, facet.New)
		if got := facet.Published(index).Summary(); got.CountedAll.Secrets != want || got.CountedNew.Secrets != want || got.Total != 1 {
			t.Errorf("with the reason %q the summary is %+v", reason, got)
		}
	}
}
