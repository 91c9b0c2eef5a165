// Package dossier packs the evidence for a release into one zip file.
package dossier

import (
	"archive/zip"
	"context"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/model/safetext"
	"vaglio/internal/service/access"
	"vaglio/internal/service/alert"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/export"
	"vaglio/internal/service/review"
	"vaglio/internal/service/scan"
	"vaglio/internal/service/standing"
	"vaglio/internal/store/db"
)

// ContentType is that of the file.
const ContentType = "application/zip"

var notInFileNames = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// Service holds the use case.
type Service struct {
	Pool     *pgxpool.Pool
	Scans    *scan.Service
	Review   *review.Service
	Standing *standing.Service
}

// verdicts is the content of verdict.json.
type verdicts struct {
	ExportedAt time.Time `json:"exported_at"`
	ExportedBy string    `json:"exported_by"`
	// Gate and Policy are today's.
	Gate   apitype.ProjectGate `json:"gate"`
	Policy gate.Policy         `json:"policy"`
	// FirstVerdicts are what CI was told of each scan, under the policy of that time.
	FirstVerdicts []firstVerdict `json:"first_verdicts"`
}

type firstVerdict struct {
	ScanID    int64        `json:"scan_id"`
	Commit    string       `json:"commit"`
	ReachedAt time.Time    `json:"reached_at"`
	Verdict   gate.Verdict `json:"verdict"`
	Policy    gate.Policy  `json:"policy"`
}

// packer writes one dossier.
type packer struct {
	*Service
	actor auth.Actor
	verdicts
	// scanners has, by scan, the scanners whose reports in it belong to the release.
	scanners map[int64][]string
	archive  *zip.Writer
}

// Open checks the request and judges the release. The scans are read when the file is written.
func (s *Service) Open(ctx context.Context, actor auth.Actor, projectName, release string) (file export.Download, err error) {
	queries := db.New(s.Pool)
	project, err := access.Project(ctx, queries, actor, projectName, auth.Viewer)
	if err != nil {
		return file, err
	}
	p := &packer{Service: s, actor: actor, scanners: map[int64][]string{}, verdicts: verdicts{ExportedAt: time.Now().UTC(), ExportedBy: actor.Name, Policy: project.Policy}}
	if p.Gate, err = s.Standing.Gate(ctx, actor, projectName, standing.Subject{Release: safetext.Clean(release)}); err != nil {
		return file, err
	}
	if release == "" || len(p.Gate.Parts) == 0 {
		return file, fault.NotFound.New("The project has no finished scan of such a release.")
	}
	for _, part := range p.Gate.Parts {
		for _, id := range append([]int64{part.ScanID}, part.ScanIDs...) {
			p.scanners[id] = append(p.scanners[id], part.Scanner)
		}
	}
	first, err := queries.FirstVerdicts(ctx, slices.Collect(maps.Keys(p.scanners)))
	for _, row := range first {
		p.FirstVerdicts = append(p.FirstVerdicts, firstVerdict{row.ScanID, row.Commit, row.ReachedAt, row.Verdict, row.Policy})
	}
	name := fmt.Sprintf("%s-%s-evidence.zip", project.Name, notInFileNames.ReplaceAllString(release, "-"))
	return export.Download{Name: name, ContentType: ContentType, Write: p.write}, err
}

func (p *packer) write(ctx context.Context, w io.Writer) error {
	p.archive = zip.NewWriter(w)
	if err := p.addJSON("verdict.json", p.verdicts); err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(p.scanners)) {
		if err := p.addScan(ctx, id); err != nil {
			return err
		}
	}
	return p.archive.Close()
}

func (p *packer) addScan(ctx context.Context, id int64) error {
	scanned, err := p.Scans.Get(ctx, p.actor, id)
	if err != nil {
		return err
	}
	folder := fmt.Sprintf("scan-%d/", id)
	if err := p.addJSON(folder+"coverage.json", scanned); err != nil || scanned.PublishedAt == nil {
		return err
	}
	if scanned.HasSBOM {
		if err := p.addSBOM(ctx, folder+"sbom.cdx.json", id); err != nil {
			return err
		}
	}
	standing := review.Filter{}.With(facet.Scanner, p.scanners[id]...)
	decided := slices.DeleteFunc(slices.Clone(finding.States), func(state finding.State) bool { return state == finding.Open })
	for _, part := range []struct {
		name, format string
		filter       review.Filter
	}{{"vex.cdx.json", "vex", standing}, {"findings.csv", "csv", standing}, {"decisions.csv", "csv", standing.With(facet.State, alert.Texts(decided)...)}} {
		file, err := export.Open(ctx, p.Scans, p.Review, p.actor, id, part.format, part.filter)
		if err != nil {
			return err
		}
		if err := p.add(folder+part.name, func(w io.Writer) error { return file.Write(ctx, w) }); err != nil {
			return err
		}
	}
	return nil
}

func (p *packer) addSBOM(ctx context.Context, name string, scanID int64) error {
	sbom, err := p.Scans.SBOM(ctx, p.actor, scanID)
	if err != nil {
		return err
	}
	defer sbom.Close()
	return p.add(name, func(w io.Writer) error {
		_, err := io.Copy(w, sbom)
		return err
	})
}

func (p *packer) addJSON(name string, value any) error {
	return p.add(name, func(w io.Writer) error {
		return json.MarshalWrite(w, value, export.JSONOptions, json.Deterministic(true), jsontext.WithIndent("  "))
	})
}

func (p *packer) add(name string, write func(io.Writer) error) error {
	w, err := p.archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: p.ExportedAt})
	if err != nil {
		return err
	}
	return write(w)
}
