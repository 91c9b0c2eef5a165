package publish

import (
	"context"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/protocol"
)

// CheckResult makes a worker's checks of a result without an SBOM, and stores nothing.
func CheckResult(ctx context.Context, scanner *protocol.Client, id protocol.Identity, limits protocol.Limits) (protocol.Manifest, error) {
	offer, err := scanner.Manifest(ctx, id)
	if err == nil {
		err = checkManifest(offer.Manifest, id, limits)
	}
	s := newStream(id, offer, limits)
	for err == nil && s.cursor != "" {
		var page protocol.Page
		var content []byte
		if page, content, err = scanner.Page(ctx, id, s.cursor, limits.PageBytes); err == nil {
			err = s.checkPage(page, content, func(finding.Rule) {}, func(*finding.Finding) error { return nil })
		}
	}
	if err == nil {
		err = s.checkWhole(0)
	}
	return offer.Manifest, err
}
