package api

import (
	"context"
	"fmt"
	"io"
	"mime"
	"strconv"

	"vaglio/internal/model/apitype"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/export"
	"vaglio/internal/service/review"
)

type exportInput struct {
	ByID
	Format string `query:"format" enum:"jsonl,csv,sarif,vex,openvex" default:"jsonl"`
}

func (s *server) downloads() {
	send(s, endpoint("GET /scans/{id}/export", "Export findings", filtered), export.ContentTypes(), s.exportFindings)
	send(s, endpoint("GET /scans/{id}/sbom", "Download the SBOM"), []string{apitype.CycloneDX}, s.sendSBOM)
}

func (s *server) exportFindings(ctx context.Context, actor auth.Actor, in *exportInput) error {
	call := callOf(ctx)
	filter, err := review.ParseFilter(call.query)
	if err != nil {
		return err
	}
	file, err := export.Open(ctx, s.Scans, s.Review, actor, in.ID, in.Format, filter)
	if err != nil {
		return err
	}
	call.response.Header().Set("Vaglio-Scan-Status", file.ScanStatus)
	call.response.Header().Set("Vaglio-Findings-Revision", strconv.FormatInt(file.Revision, 10))
	return file.Write(ctx, call.attach(file.Name, file.ContentType))
}

func (s *server) sendSBOM(ctx context.Context, actor auth.Actor, in *ByID) error {
	file, err := s.Scans.SBOM(ctx, actor, in.ID)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	call := callOf(ctx)
	call.response.Header().Set("Content-Length", strconv.FormatInt(info.Size(), 10))
	_, err = io.Copy(call.attach(fmt.Sprintf("scan-%d.cdx.json", in.ID), apitype.CycloneDX), file)
	return err
}

func (c *call) attach(name, contentType string) io.Writer {
	c.response.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	return c.begin(contentType)
}
