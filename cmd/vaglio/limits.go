package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/safetext"
	"vaglio/internal/queue/job"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/worker/publish"
)

// size is a number of bytes, such as 2GiB.
type size int64

func (s *size) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(string(text))
	if err != nil || bytes == 0 || bytes > math.MaxInt64/4 {
		return fmt.Errorf("%q is not a size, such as 512MiB", text)
	}
	*s = size(bytes)
	return nil
}

func (s size) String() string {
	return strings.NewReplacer(".0", "", " ", "").Replace(humanize.IBytes(uint64(s)))
}

// limitFlags should be the same in every web and worker process.
type limitFlags struct {
	MaxUpload      size          `default:"${max_upload}" help:"Most bytes in an upload, compressed or unpacked."`
	MaxFindings    int           `default:"${max_findings}" help:"Most findings in a scan."`
	MaxFiles       int           `default:"${max_files}" help:"Most files in a source."`
	MaxFindingSize size          `default:"${max_finding_size}" help:"Most bytes in a finding; longer text is cut."`
	MaxPageSize    size          `default:"${max_page_size}" help:"Most bytes in a page from the scanner."`
	MaxSBOM        size          `name:"max-sbom" default:"${max_sbom}" help:"Most bytes in an SBOM."`
	MaxPayload     size          `default:"${max_payload}" help:"Most bytes in a job's payload or checkpoint."`
	MaxReason      int           `default:"${max_reason}" help:"Most characters in a reason."`
	EngineTimeout  time.Duration `default:"${engine_timeout}" help:"Most time for one engine."`
	EngineMemory   size          `default:"${engine_memory}" help:"Most memory for one engine."`
	Lease          time.Duration `default:"${lease}" help:"How long a job stays with a worker that has gone silent."`
	JobAttempts    int           `default:"${job_attempts}" help:"Most attempts at a job."`
	JobDeadline    time.Duration `default:"${job_deadline}" help:"Most time for a job, from when its work first starts."`
	JobWait        time.Duration `default:"${job_wait}" help:"Most time that a job waits for spool space, a scanner or its host."`
	AcknowledgeFor time.Duration `default:"${acknowledge_for}" help:"How long a verdict waits for a scanner to confirm its clean-up."`
}

func defaultLimits() kong.Vars {
	scan, jobs := protocol.DefaultLimits(), job.DefaultLimits()
	return kong.Vars{
		"max_upload": size(scan.UploadBytes).String(), "max_findings": strconv.Itoa(scan.Findings), "max_files": strconv.Itoa(scan.Files),
		"max_finding_size": size(scan.FindingBytes).String(), "max_page_size": size(scan.PageBytes).String(), "max_sbom": size(scan.SBOMBytes).String(),
		"engine_timeout": (time.Duration(scan.EngineMillis) * time.Millisecond).String(), "engine_memory": size(scan.EngineBytes).String(),
		"max_payload": size(jobs.PayloadBytes).String(), "max_reason": strconv.Itoa(int(safetext.DefaultReasonLimit)),
		"lease": jobs.Lease.String(), "job_attempts": strconv.Itoa(jobs.Attempts), "job_deadline": jobs.Deadline.String(), "job_wait": jobs.MaxWait.String(),
		"acknowledge_for": publish.DefaultAcknowledgeFor.String(),
	}
}

func (f limitFlags) check() error {
	switch {
	case f.MaxFindings < 1 || f.MaxFindings > finding.MaxPerScan:
		return fmt.Errorf("--max-findings must be from 1 to %d", finding.MaxPerScan)
	case f.MaxFindingSize < finding.MinSize:
		return fmt.Errorf("--max-finding-size must be at least %s", size(finding.MinSize))
	case f.MaxPageSize < max(f.MaxFindingSize, 2*finding.MaxHelp):
		return fmt.Errorf("--max-page-size must be at least --max-finding-size and %s", size(2*finding.MaxHelp))
	case f.MaxPayload < 2<<10:
		return errors.New("--max-payload must be at least 2KiB, which a checkpoint needs")
	case f.Lease < time.Second:
		return errors.New("--lease must be at least 1s")
	case min(f.MaxFiles, f.MaxReason, f.JobAttempts) < 1 || min(f.EngineTimeout, f.JobDeadline, f.JobWait, f.AcknowledgeFor) <= 0:
		return errors.New("every limit must be above zero")
	}
	return nil
}

func (f limitFlags) forScans() protocol.Limits {
	return protocol.Limits{
		UploadBytes: int64(f.MaxUpload), Findings: f.MaxFindings, Files: f.MaxFiles, FindingBytes: int(f.MaxFindingSize), PageBytes: int(f.MaxPageSize),
		SBOMBytes: int64(f.MaxSBOM), EngineMillis: f.EngineTimeout.Milliseconds(), EngineBytes: int64(f.EngineMemory),
	}
}

func (f limitFlags) forJobs() job.Limits {
	limits := job.DefaultLimits()
	limits.Lease, limits.Attempts, limits.Deadline, limits.MaxWait, limits.PayloadBytes = f.Lease, f.JobAttempts, f.JobDeadline, f.JobWait, int(f.MaxPayload)
	return limits
}
