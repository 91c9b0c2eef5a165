package advisory

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"vaglio/internal/scanner/protocol"
	"vaglio/internal/store/db"
)

// toleratedLoss is the part of an ecosystem's records that new data may lack. OSV keeps withdrawn
// records, so a real export hardly ever shrinks.
const toleratedLoss = 0.1

// Regression says how new data is worse than the active data.
type Regression struct {
	Losses []string `json:"losses"`
	// Confirmation lets a later job replace exactly this active data with exactly this new data.
	Confirmation string `json:"confirmation"`
}

func (r *Regression) String() string { return strings.Join(r.Losses, " ") }

// findRegression compares a job's packs with those that they would replace. It returns nil if none is worse.
func findRegression(ctx context.Context, tx *db.Queries, members []db.AdvisoryMember, active generation) (*Regression, error) {
	var losses, digests []string
	for _, member := range members {
		former, present := active.find(member.Ecosystem)
		if !present || former.AdvisoryPack.ID == member.PackID {
			continue
		}
		pack, err := tx.AdvisoryPackByID(ctx, member.PackID)
		if err != nil {
			return nil, err
		}
		if lost := lossesOf(pack, former); len(lost) > 0 {
			losses, digests = append(losses, lost...), append(digests, former.AdvisoryPack.Digest, pack.Digest)
		}
	}
	if len(losses) == 0 {
		return nil, nil
	}
	return &Regression{Losses: losses, Confirmation: protocol.DigestOf(digests)[:12]}, nil
}

func lossesOf(pack db.AdvisoryPack, former db.AdvisoryMembersInUseRow) (losses []string) {
	// One record that is dated in the future must not make every later export look old.
	newest := former.AdvisoryPack.Newest
	if fetched := former.AdvisoryMember.FetchedAt; newest.After(fetched) {
		newest = fetched
	}
	if pack.Newest.Before(newest) && pack.Digest != former.AdvisoryPack.Digest {
		const layout = time.DateOnly + " 15:04"
		losses = append(losses, fmt.Sprintf("%s would go back in time, from a newest record of %s to one of %s.",
			pack.Ecosystem, newest.UTC().Format(layout), pack.Newest.UTC().Format(layout)))
	}
	if had := former.AdvisoryPack.Records; float64(had-pack.Records) > toleratedLoss*float64(had) {
		losses = append(losses, fmt.Sprintf("%s would shrink from %s records to %s.", pack.Ecosystem, humanize.Comma(int64(had)), humanize.Comma(int64(pack.Records))))
	}
	return losses
}
