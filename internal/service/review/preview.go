package review

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/evidence"
)

// Obstacle is why an earlier decision does not carry over. It is empty for one that does.
type Obstacle string

// The obstacles.
const (
	AlreadyDecided Obstacle = "already_decided"
	WasFixed       Obstacle = "regression"
	HasExpired     Obstacle = "expired"
)

const previewExamples = 20

// Preview says what reapplying would do at one collection revision.
type Preview struct {
	Revision int64 `json:"findings_revision"`
	// Digest identifies what would carry over, which depends on other scans too.
	Digest string `json:"digest"`
	// Carried is the number of findings that would get a decision.
	Carried int `json:"carried"`
	// Groups has one entry per earlier state and obstacle, those that carry over first.
	Groups []PreviewGroup `json:"groups"`
}

// PreviewGroup is the findings with one earlier state and one obstacle, or none.
type PreviewGroup struct {
	State    finding.State    `json:"state"`
	Obstacle Obstacle         `json:"obstacle,omitempty"`
	Count    int              `json:"count"`
	Examples []PreviewExample `json:"examples"`
	// Offset is the number of findings before the first example.
	Offset int `json:"-"`
}

// PreviewExample is a finding with its earlier decision, which names its origin.
type PreviewExample struct {
	Finding apitype.Finding  `json:"finding"`
	Earlier apitype.Decision `json:"earlier"`
}

// Preview returns what Reapply would carry over, and what it would not and why.
func (s *Service) Preview(ctx context.Context, actor auth.Actor, scanID int64) (Preview, error) {
	return s.PreviewFrom(ctx, actor, scanID, 0, 0)
}

// PreviewFrom is Preview with the examples of one group, given by its index, starting at an offset.
func (s *Service) PreviewFrom(ctx context.Context, actor auth.Actor, scanID int64, groupIndex, offset int) (Preview, error) {
	r, err := s.read(ctx, actor, scanID, access.ErrNoScan)
	if err != nil {
		return Preview{}, err
	}
	reader, err := s.History(ctx, r.projectID)
	if err != nil {
		return Preview{}, err
	}
	candidates, err := r.candidates(ctx, reader, time.Now())
	if err != nil {
		return Preview{}, err
	}
	preview := Preview{Revision: r.Revision, Digest: digestOf(candidates), Groups: []PreviewGroup{}}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.obstacle, b.obstacle), cmp.Compare(a.earlier.State, b.earlier.State), cmp.Compare(a.ordinal, b.ordinal))
	})
	for len(candidates) > 0 {
		group := PreviewGroup{State: candidates[0].earlier.State, Obstacle: candidates[0].obstacle}
		for group.Count < len(candidates) && candidates[group.Count].obstacle == group.Obstacle && candidates[group.Count].earlier.State == group.State {
			group.Count++
		}
		if len(preview.Groups) == groupIndex && offset > 0 && offset < group.Count {
			group.Offset = offset
		}
		if group.Examples, err = r.examples(ctx, candidates[group.Offset:min(group.Count, group.Offset+previewExamples)]); err != nil {
			return Preview{}, err
		}
		if group.Obstacle == "" {
			preview.Carried += group.Count
		}
		preview.Groups, candidates = append(preview.Groups, group), candidates[group.Count:]
	}
	return preview, nil
}

func (r snapshot) examples(ctx context.Context, candidates []candidate) ([]PreviewExample, error) {
	ordinals, ids, originalOf := make([]uint32, len(candidates)), make([]int64, len(candidates)), map[int64]int64{}
	for i, c := range candidates {
		ordinals[i], ids[i], originalOf[finding.ID(r.ID, c.ordinal)] = c.ordinal, c.earlier.ID, c.earlier.ID
	}
	originals, err := loadOriginals(ctx, r.queries, ids)
	if err != nil {
		return nil, err
	}
	findings, err := r.load(ctx, ordinals)
	examples := make([]PreviewExample, len(findings))
	for i, f := range findings {
		original := originals[originalOf[f.ID]]
		examples[i] = PreviewExample{f, apitype.Decision{Kind: evidence.KindDecision, State: original.State, By: original.Actor, At: original.DecidedAt, ExpiresAt: original.ExpiresAt}}
		creditTo(&examples[i].Earlier, original)
	}
	return examples, err
}

// digestOf identifies what reapplying would write. Originals never change, so their ids stand for them.
func digestOf(candidates []candidate) string {
	digest := sha256.New()
	var line []byte
	for _, c := range candidates {
		if c.obstacle == "" {
			line = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(line[:0], c.ordinal), uint64(c.earlier.ID))
			digest.Write(line)
		}
	}
	return hex.EncodeToString(digest.Sum(nil))
}
