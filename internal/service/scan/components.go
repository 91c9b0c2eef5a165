package scan

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/safetext"
	"vaglio/internal/model/scanstatus"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/store/blob"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
)

// SBOM returns the scan's SBOM in a file without a name, once its size and digest have been checked. Close it.
func (s *Service) SBOM(ctx context.Context, actor auth.Actor, id int64) (_ *os.File, err error) {
	head, err := s.queries().ScanHead(ctx, id)
	if err := access.Check(actor, head.ProjectID, auth.Viewer, err, access.ErrNoScan); err != nil {
		return nil, err
	}
	artifact, err := s.queries().Artifact(ctx, id, protocol.SBOM)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, fault.NotFound.New("This scan has no SBOM. Source scans and CycloneDX uploads have one once they are published.")
	} else if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "vaglio-sbom-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = file.Close()
		}
	}()
	if err := os.Remove(file.Name()); err != nil {
		return nil, err
	}
	digest := sha256.New()
	size, err := io.Copy(io.MultiWriter(file, digest), io.LimitReader(evidence.OpenSBOM(ctx, s.queries(), artifact), artifact.Size+1))
	if err != nil && !errors.Is(err, blob.ErrLost) {
		return nil, err
	}
	if size != artifact.Size || hex.EncodeToString(digest.Sum(nil)) != artifact.Digest {
		return nil, fault.ArtifactMismatch.New("The stored SBOM no longer has its recorded size and digest, so it is not sent. Restore a backup or scan again.")
	}
	_, err = file.Seek(0, io.SeekStart)
	return file, err
}

// Component is one package of a scan's SBOM.
type Component struct {
	Name     string   `json:"name"`
	Version  string   `json:"version"`
	PURL     string   `json:"purl"`
	Type     string   `json:"type"`
	Licences []string `json:"licences"`
	Paths    []string `json:"paths"`
	// Package is the value of the findings filter "package" for it, and Findings how many that matches.
	Package  string `json:"package"`
	Findings int    `json:"findings"`
	// Checked says whether the package was compared with current advisory data. Old scans did not record that.
	Checked *bool `json:"checked,omitempty"`
}

// ComponentQuery chooses some of a scan's components, by name.
type ComponentQuery struct {
	// Text is looked for in name, version, purl and licences.
	Text           string
	OnlyVulnerable bool
	// Start is 0, or the Next of the page before.
	Start int32
	Limit int
}

// Components is a page of them. Next is 0 on the last.
type Components struct {
	Items []Component `json:"items"`
	Next  int32       `json:"next,omitzero"`
}

// Components lists a scan's packages.
func (s *Service) Components(ctx context.Context, actor auth.Actor, id int64, query ComponentQuery) (Components, error) {
	findings, err := s.findingsByPackage(ctx, actor, id)
	if err != nil {
		return Components{}, err
	}
	params := db.ComponentsParams{
		ScanID: id, Start: query.Start, Text: searchText(query.Text), OnlyListed: query.OnlyVulnerable, Most: apitype.PageSize(query.Limit) + 1,
	}
	if query.OnlyVulnerable {
		for name := range findings {
			params.Listed = append(params.Listed, name)
		}
	}
	rows, err := s.queries().Components(ctx, params)
	page := Components{Items: []Component{}}
	if len(rows) == int(params.Most) {
		rows, page.Next = rows[:len(rows)-1], rows[len(rows)-1].Ordinal
	}
	for _, row := range rows {
		page.Items = append(page.Items, describeComponent(row, findings))
	}
	return page, err
}

// Use is a package in an SBOM that stands for a project's default branch or for one of its releases.
type Use struct {
	Component
	Project string `json:"project"`
	ScanID  int64  `json:"scan_id"`
	Branch  string `json:"branch"`
	Target  string `json:"target"`
	Release string `json:"release"`
	// ScanStatus tells how much no findings means: only a completed scan has looked at everything.
	ScanStatus scanstatus.Status `json:"scan_status"`
}

// Uses finds which of the projects that the actor may see use a package that matches the text; see splitPackageQuery.
func (s *Service) Uses(ctx context.Context, actor auth.Actor, text string, limit int) ([]Use, error) {
	uses := []Use{}
	if text = searchText(text); text == "" {
		return uses, nil
	}
	if err := s.Review.BringUpToDate(ctx, func(id int64) bool { return actor.Can(id, auth.Viewer) }); err != nil {
		return nil, err
	}
	every, visible := actor.Visible()
	name, version := splitPackageQuery(text)
	rows, err := s.queries().ComponentUses(ctx, db.ComponentUsesParams{
		Every: every, ProjectIds: visible, Matcher: osv.Scanner, Text: text, Name: name, Version: version, Most: apitype.PageSize(limit),
	})
	findings := map[int64]map[string]int{}
	for _, row := range rows {
		scanID := row.ScanID
		if findings[scanID] == nil {
			if findings[scanID], err = s.findingsByPackage(ctx, actor, scanID); err != nil {
				return nil, err
			}
		}
		uses = append(uses, Use{describeComponent(row.Component, findings[scanID]), row.Project, scanID, row.Branch, row.Target, row.Release, row.Status})
	}
	return uses, err
}

func searchText(text string) string { return safetext.Fit(strings.TrimSpace(text), finding.MaxName) }

func (s *Service) findingsByPackage(ctx context.Context, actor auth.Actor, id int64) (map[string]int, error) {
	page, err := s.Review.List(ctx, actor, id, review.Query{Limit: 1, Counts: []facet.Name{facet.Package}})
	counts := map[string]int{}
	for _, count := range page.Counts[facet.Package] {
		counts[count.Value] = count.Count
	}
	return counts, err
}

func describeComponent(row db.Component, findings map[string]int) Component {
	key := facet.PackageKey(row.Name, row.Version)
	return Component{row.Name, row.Version, row.Purl, row.Type, row.Licences, row.Paths, key, findings[key], row.Checked}
}
