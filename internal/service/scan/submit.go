package scan

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gitref"
	"vaglio/internal/model/safetext"
	"vaglio/internal/queue/job"
	"vaglio/internal/queue/roster"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/scanner/report"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/blob"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

var (
	commitForm = regexp.MustCompile(`^[A-Za-z0-9._+-]{0,100}$`)
	errRepeat  = errors.New("the scan was accepted before")
)

// Formats lists the values of Submission.Format.
func Formats() []string { return append(report.Formats(), protocol.SourceFormat) }

// normalise trims the submission, and refuses one that the project cannot take.
func normalise(s *apitype.Submission, owner db.Project) (err error) {
	s.Root, s.Commit = strings.TrimSpace(s.Root), strings.TrimSpace(s.Commit)
	switch {
	case s.Format != "" && !slices.Contains(Formats(), s.Format):
		return fault.InvalidRequest.New("%q is not a format; use %s.", s.Format, strings.Join(Formats(), ", "))
	case !commitForm.MatchString(s.Commit):
		return fault.InvalidRequest.New("A commit is its id: at most 100 letters and digits.")
	case safetext.Fit(s.Root, finding.MaxPath) != s.Root:
		return fault.InvalidRequest.New("The root is a path of at most %d bytes.", finding.MaxPath)
	case s.Reapply && !owner.AllowReapply && owner.AutoReapplyBy == "":
		return fault.ReapplyNotAllowed.New("This project does not let a submission reapply earlier decisions. A maintainer can allow that in its settings.")
	}
	if s.Target, err = gitref.Label("target", s.Target); err != nil {
		return err
	}
	if s.Release, err = gitref.Label("release", s.Release); err != nil {
		return err
	}
	if s.DefaultBranch, err = gitref.Branch(s.DefaultBranch); err != nil {
		return err
	}
	s.Branch, err = gitref.Branch(s.Branch)
	return err
}

// acceptance is a submission with its input.
type acceptance struct {
	apitype.Submission
	input, label string
	payload      Payload
	host         string
	upload       *blob.Writer
}

// accept makes the scan, its job and the link to its input in one transaction.
func (s *Service) accept(ctx context.Context, actor auth.Actor, owner db.Project, a acceptance) (apitype.Scan, error) {
	if err := normalise(&a.Submission, owner); err != nil {
		return apitype.Scan{}, err
	}
	a.payload.Reapply = a.Reapply
	a.payload.Options.Format, a.payload.Options.AllowEmpty, a.payload.Options.Root = a.Format, a.AllowEmpty, a.Root
	// The project's settings are no part of the command: they may change between a request and its repeat.
	command := []any{a.payload, a.Branch, a.Commit}
	// Added only when given, so that a key from before these existed still finds its scan.
	if a.Target != "" || a.Release != "" {
		command = append(command, a.Target, a.Release)
	}
	if a.Format == protocol.SourceFormat {
		a.payload.Options.Engines, a.payload.Options.Exclusions = owner.Engines, owner.Exclusions
	}
	var err error
	if a.payload.Options.AcceptedGaps, err = s.acceptedGapKeys(ctx, owner.ID); err != nil {
		return apitype.Scan{}, err
	}
	var id int64
	err = postgres.InSubmissionTx(ctx, s.Pool, owner.ID, func(transaction pgx.Tx) (err error) {
		tx := db.New(transaction)
		// A folder's repository is seen only by the worker, which then does this.
		if a.payload.Folder == "" {
			if _, err := SettleDefaultBranch(ctx, tx, actor, owner, a.DefaultBranch); err != nil {
				return err
			}
		}
		request := job.Request{
			Kind: JobKind, ProjectID: owner.ID, Client: actor.Client, By: actor.Name, Key: a.Key, Command: command, Payload: a.payload, Host: a.host,
		}
		if err := tx.ScanOrderShare(ctx, owner.ID); err != nil {
			return err
		}
		if request.Subject, err = tx.ScanNextID(ctx); err != nil {
			return err
		}
		if a.upload != nil {
			if request.BlobID, err = a.upload.Link(tx); err != nil {
				return err
			}
		}
		accepted, fresh, err := s.JobLimits.Accept(ctx, tx, request)
		if err != nil {
			return err
		}
		if id = *accepted.Subject; !fresh {
			return errRepeat
		}
		return tx.ScanCreate(ctx, db.ScanCreateParams{
			ID: id, ProjectID: owner.ID, JobID: accepted.ID, Input: a.input, Label: a.label, Branch: a.Branch, Commit: a.Commit, Target: &a.Target, Release: a.Release,
		})
	})
	if err != nil && !errors.Is(err, errRepeat) {
		return apitype.Scan{}, err
	}
	return s.Get(ctx, actor, id)
}

// SubmitFolder scans a folder on a worker's host. An empty or relative one is taken from the project's own
// folder. Only an admin may name a folder outside that, since it may be another project's.
func (s *Service) SubmitFolder(ctx context.Context, actor auth.Actor, projectName, folder string, submission apitype.Submission) (apitype.Scan, error) {
	owner, err := access.Project(ctx, s.queries(), actor, projectName, auth.Submitter)
	if err != nil {
		return apitype.Scan{}, err
	}
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(owner.Folder, folder)
	}
	folder = filepath.Clean(folder)
	within, host := owner.Folder, owner.FolderHost
	if !lexicallyIn(within, folder) {
		if within, host, err = s.rootOf(ctx, actor, folder); err != nil {
			return apitype.Scan{}, err
		}
	}
	submission.Format = protocol.SourceFormat
	// A scan of one part of the project must not take the place of the whole.
	if part, isPart := strings.CutPrefix(folder, owner.Folder+"/"); isPart && owner.Folder != "" {
		submission.Target = cmp.Or(submission.Target, part)
	}
	return s.accept(ctx, actor, owner, acceptance{
		Submission: submission, input: "folder", label: folder, host: host,
		payload: Payload{Folder: folder, Within: within, NamedBranch: cmp.Or(submission.Branch, submission.Commit) != ""},
	})
}

func (s *Service) rootOf(ctx context.Context, actor auth.Actor, folder string) (root, host string, err error) {
	if !actor.Admin {
		return "", "", fault.FolderNotAllowed.New("That is not in this project's own folder. Upload an archive, or ask an admin.")
	}
	workers, err := roster.Alive(ctx, s.queries())
	if err != nil {
		return "", "", err
	}
	var allowed []string
	for _, worker := range workers {
		allowed = append(allowed, worker.Roots...)
		for _, root := range worker.Roots {
			if lexicallyIn(root, folder) {
				return root, worker.Host, nil
			}
		}
	}
	var hint string
	if len(allowed) > 0 {
		hint = " Check its spelling. The allowed folders are " + strings.Join(slices.Compact(slices.Sorted(slices.Values(allowed))), ", ") + "."
	}
	return "", "", fault.FolderNotAllowed.New(
		"%q is not under a folder that a worker may scan.%s The host's operator names those after `vaglio serve` or `vaglio worker`.", folder, hint)
}

// lexicallyIn is a first check. The worker makes it again where it can follow links.
func lexicallyIn(root, folder string) bool {
	relative, err := filepath.Rel(root, folder)
	return root != "" && err == nil && filepath.IsLocal(relative) && safetext.Fit(folder, finding.MaxPath) == folder
}
