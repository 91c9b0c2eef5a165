package history

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/scanstatus"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/store/db"
)

// Repository is the target of a scan that names no other.
const Repository = "repository"

// unknownTarget is that of a report from before scans had targets, and of an unreadable upload that named none.
const unknownTarget = ""

const branchPrefix, releasePrefix = "refs/heads/", "refs/tags/"

// BranchRef names a branch's standing. Scans without a branch have one too, which is nobody's baseline.
func BranchRef(branch string) string { return branchPrefix + branch }

// ReleaseRef names a release's standing.
func ReleaseRef(release string) string { return releasePrefix + release }

// SplitRef returns the branch or the release that a ref names.
func SplitRef(ref string) (branch, release string) {
	if release, ok := strings.CutPrefix(ref, releasePrefix); ok {
		return "", release
	}
	return strings.TrimPrefix(ref, branchPrefix), ""
}

// refsOf lists the standings that a scan belongs to.
func refsOf(scan db.Scan) []string {
	switch {
	case scan.Release == "":
		return []string{BranchRef(scan.Branch)}
	case scan.Branch == "":
		return []string{ReleaseRef(scan.Release)}
	}
	return []string{BranchRef(scan.Branch), ReleaseRef(scan.Release)}
}

// TargetOf returns what one of a scan's scanners looked at.
func TargetOf(scan db.Scan, coverage finding.Coverage) string {
	switch {
	case scan.Target != nil:
		return cmp.Or(*scan.Target, coverage.Target, Repository)
	case isSource(scan):
		return Repository
	}
	return unknownTarget
}

func isSource(scan db.Scan) bool { return scan.Input != "report" }

// partKey tells the parts of one standing apart.
type partKey struct {
	target, scanner string
	source, failed  bool
}

func keyOf(part db.Part) partKey { return partKey{part.Target, part.Scanner, part.Source, part.Failed} }

// attempt is what one finished scan did for one part.
type attempt struct {
	partKey
	whole bool
}

// attemptsOf lists a finished scan's attempts. One that names no scanner that fell short, yet is not complete, is a failed upload.
func attemptsOf(ctx context.Context, queries *db.Queries, scan db.Scan) ([]attempt, error) {
	var attempts []attempt
	for _, coverage := range scan.Coverage {
		key := partKey{target: TargetOf(scan, coverage), scanner: coverage.Scanner, source: isSource(scan)}
		attempts = append(attempts, attempt{key, scan.Status != scanstatus.Cancelled && coversWholly(scan.Coverage, coverage)})
	}
	if len(attempts) > 0 {
		return attempts, nil
	}
	failure := partKey{target: *cmp.Or(scan.Target, new(unknownTarget)), source: isSource(scan), failed: true}
	if failure.source {
		failure.target = cmp.Or(failure.target, Repository)
		return []attempt{{partKey: failure}}, nil
	}
	options, err := optionsOf(ctx, queries, scan)
	failure.scanner = cmp.Or(options.Format, uploadName(scan))
	return []attempt{{partKey: failure}}, err
}

// coversWholly reports whether what this scanner did not find is really gone. That an engine had nothing
// to examine counts only if another did examine something: an empty archive fixes nothing.
func coversWholly(all []finding.Coverage, coverage finding.Coverage) bool {
	return coverage.Outcome.Whole() && slices.ContainsFunc(all, func(other finding.Coverage) bool {
		return other.Outcome == finding.Covered || other.Outcome == finding.Partial && other.Files > 0
	})
}

// optionsOf returns what the scan was asked to do.
func optionsOf(ctx context.Context, queries *db.Queries, scan db.Scan) (protocol.Options, error) {
	var payload struct {
		Options protocol.Options `json:"options"`
	}
	job, err := queries.JobByID(ctx, scan.JobID)
	if err == nil {
		err = json.Unmarshal(job.Payload, &payload)
	}
	return payload.Options, err
}

var buildNumber = regexp.MustCompile(`[0-9a-f]{7,}|\d+`)

// uploadName is the names of a scan's files without what changes from build to build.
func uploadName(scan db.Scan) string { return buildNumber.ReplaceAllString(scan.Label, "#") }

// record takes an attempt into the part. Attempts may come in any order: the one accepted last counts.
func record(part *db.Part, scanID int64, whole bool) {
	part.LatestScanID = max(part.LatestScanID, scanID)
	if part.Failed {
		return
	}
	if whole {
		part.WholeScanID = max(part.WholeScanID, scanID)
	}
	scans := slices.DeleteFunc(append(slices.Clone(part.ScanIds), scanID), func(id int64) bool { return id < part.WholeScanID })
	slices.SortFunc(scans, func(a, b int64) int { return cmp.Compare(b, a) })
	part.ScanIds = scans
}

// obsolete returns the parts that others have replaced: failed uploads that were made up for, and reports without a target that gave way.
func obsolete(ctx context.Context, queries *db.Queries, stored []*db.Part) (gone []*db.Part, err error) {
	parts, err := asSubmitted(ctx, queries, stored)
	if err != nil {
		return nil, err
	}
	for i, part := range parts {
		replaced := false
		if part.Failed {
			if replaced, err = madeUpFor(ctx, queries, part, parts); err != nil {
				return nil, err
			}
		} else if part.Target == unknownTarget {
			replaced = slices.ContainsFunc(parts, func(other *db.Part) bool {
				return other != part && other.Scanner == part.Scanner && other.WholeScanID > part.LatestScanID
			})
		}
		if replaced {
			gone = append(gone, stored[i])
		}
	}
	return gone, nil
}

// madeUpFor reports whether the pipeline whose upload failed has reported since. Which pipeline that was is not known, so
// either an upload of the same name or format must have come, or a new report from every part that it could have been for.
func madeUpFor(ctx context.Context, queries *db.Queries, failure *db.Part, parts []*db.Part) (bool, error) {
	var since []int64
	all := true
	for _, part := range parts {
		switch {
		case part.Failed || part.Source != failure.Source || failure.Target != unknownTarget && part.Target != failure.Target:
		case part.LatestScanID > failure.LatestScanID:
			since = append(since, part.LatestScanID)
		default:
			all = false
		}
	}
	if len(since) == 0 || all || failure.Source {
		return len(since) > 0, nil
	}
	scans, err := queries.ScansByID(ctx, since)
	return failure.Scanner != "" && slices.ContainsFunc(scans, func(scan db.Scan) bool {
		return uploadName(scan) == failure.Scanner || slices.ContainsFunc(scan.Coverage, func(c finding.Coverage) bool { return c.Format == failure.Scanner })
	}), err
}

func pointers(parts []db.Part) []*db.Part {
	list := make([]*db.Part, len(parts))
	for i := range parts {
		list[i] = &parts[i]
	}
	return list
}
