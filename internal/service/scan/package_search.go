package scan

import (
	"context"
	"regexp"
	"strings"

	"vaglio/internal/scanner/osv"
	"vaglio/internal/service/auth"
)

var (
	// The @ of an npm scope is first, or follows a slash, and starts no version.
	nameAndVersion = regexp.MustCompile(`^(.*?[^/\s])(?:\s*(?:@|==?=?)\s*|\s+)v?([^/]*)$`)
	purlQualifiers = regexp.MustCompile(`[?#].*`)
	nameFolding    = strings.NewReplacer("_", "-", ".", "-", "%40", "@")
)

// splitPackageQuery reads name, name@version, name==version or a package URL. It returns a part of a name, in which
// case and the separators - _ . make no difference, and the start of a version without its v.
func splitPackageQuery(text string) (name, version string) {
	if name = strings.ToLower(text); strings.HasPrefix(name, "pkg:") {
		name = purlQualifiers.ReplaceAllString(name, "")
	}
	if parts := nameAndVersion.FindStringSubmatch(name); parts != nil {
		name, version = parts[1], parts[2]
	}
	return nameFolding.Replace(name), version
}

// IncompleteInventory names a project whose latest scan may have missed packages, so a search cannot rule it out.
type IncompleteInventory struct {
	Project string
	ScanID  int64
}

// IncompleteInventories lists them, among the projects that the actor may see.
func (s *Service) IncompleteInventories(ctx context.Context, actor auth.Actor) ([]IncompleteInventory, error) {
	every, visible := actor.Visible()
	rows, err := s.queries().ComponentGaps(ctx, every, visible, osv.Scanner)
	inventories := make([]IncompleteInventory, len(rows))
	for i, row := range rows {
		inventories[i] = IncompleteInventory(row)
	}
	return inventories, err
}
