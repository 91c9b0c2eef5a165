package advisory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/safetext"
	"vaglio/internal/queue/job"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/store/db"
)

// DefaultBase is OSV's own bucket.
const DefaultBase = "https://osv-vulnerabilities.storage.googleapis.com"

// defaultLists are where CISA and FIRST publish.
var defaultLists = map[string]string{
	KEV:  "https://www.cisa.gov/sites/default/files/feeds/known_exploited_vulnerabilities.json",
	EPSS: "https://epss.empiricalsecurity.com/epss_scores-current.csv.gz",
}

const maxValidator = 200

// Source says where updates come from.
type Source struct {
	// Base serves <Ecosystem>/all.zip. Empty means DefaultBase.
	Base string
	// Lists has the addresses that the operator named for KEV and EPSS. The others are downloaded only with the default base.
	Lists map[string]string
	// Ecosystems are those to download. None means all, but a distribution only once a scan needs it.
	Ecosystems []string
	// MaxBytes bounds one export, and Stall the time without a byte of it.
	MaxBytes int64
	Stall    time.Duration
	// Offline allows only updates that someone asked for, from a base that the operator named.
	Offline bool
}

// Check says what is wrong with the operator's settings.
func (s Source) Check() error {
	if base, err := url.Parse(s.Base); s.Base != "" && (err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https") {
		return errors.New("--advisory-base must be an http or https URL; `vaglio advisories import` reads files")
	}
	for name, address := range s.Lists {
		if parsed, err := url.Parse(address); address != "" && (err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https") {
			return fmt.Errorf("--advisory-%s must be an http or https URL; `vaglio advisories import` reads files", strings.ToLower(name))
		}
	}
	for _, name := range s.Ecosystems {
		if !slices.Contains(osv.Ecosystems(), name) {
			return fmt.Errorf("--advisory-ecosystem %q is none of %s", name, strings.Join(osv.Ecosystems(), ", "))
		}
	}
	if s.Stall <= 0 {
		return errors.New("--advisory-stall must be above zero")
	}
	return nil
}

// address returns where to ask for a path, and the same without the credentials that a mirror may need.
func (s Source) address(path ...string) (secret, shown string) {
	base, _ := url.Parse(cmp.Or(s.Base, DefaultBase)) // Check has seen to it.
	return withAndWithoutCredentials(base.JoinPath(path...))
}

// listAddress is address for KEV or EPSS. Both results are empty for a list that is not to be downloaded.
func (s Source) listAddress(name string) (secret, shown string) {
	address := s.Lists[name]
	if s.Base == "" {
		address = cmp.Or(address, defaultLists[name])
	}
	target, _ := url.Parse(address) // Check has seen to it.
	return withAndWithoutCredentials(target)
}

func withAndWithoutCredentials(target *url.URL) (secret, shown string) {
	secret = target.String()
	target.User, target.RawQuery = nil, ""
	return secret, target.String()
}

// checkOffline keeps an offline worker from a download that nobody asked for, and from OSV's own bucket.
func (w *build) checkOffline() error {
	refusal := fault.Offline.New("The worker runs with --offline. Import an export instead, or name a mirror with --advisory-base and ask for an update.")
	switch {
	case !w.Source.Offline || w.payload.Origin == OriginImport:
		return nil
	case w.payload.Scheduled: // The worker that queued it may still be there.
		return job.Wait{Cause: refusal, Delay: time.Second, Limit: w.JobLimits.Lease}
	case w.Source.Base == "":
		return refusal
	}
	return nil
}

func (w *build) downloadAll(ctx context.Context) error {
	active, _, err := inUse(ctx, w.Queries)
	if err != nil {
		return err
	}
	done, err := w.Queries.AdvisoryMembersOfJob(ctx, w.lease.Job.ID)
	if err != nil {
		return err
	}
	wanted := w.wanted(active)
	w.progress.Exports = len(wanted)
	var failure *fault.Error
	for _, ecosystem := range wanted {
		w.begin(ecosystem)
		if slices.ContainsFunc(done, func(member db.AdvisoryMember) bool { return member.Ecosystem == ecosystem }) {
			continue
		}
		former, present := active.find(ecosystem)
		secret, shown := w.Source.address(ecosystem, "all.zip")
		// An ecosystem that has no data yet loses nothing if the others go ahead without it.
		if err := w.download(ctx, ecosystem, secret, shown, former); !present && ctx.Err() == nil && w.failedForGood(err) {
			if failure == nil {
				failure, _ = errors.AsType[*fault.Error](err)
			}
			w.progress.Failed, w.progress.Cause = append(w.progress.Failed, ecosystem), failure.Detail
		} else if err != nil {
			return err
		}
	}
	if len(w.progress.Lacking)+len(w.progress.Failed) == len(wanted) {
		_, shown := w.Source.address()
		return cmp.Or(failure, fault.AdvisoryRefused.New("%s has no export such as %s/all.zip. Check --advisory-base.", shown, wanted[0]))
	}
	if w.payload.Only == "" {
		return w.downloadLists(ctx, active)
	}
	return nil
}

func isBadExport(err error) bool {
	return fault.Is(err, fault.AdvisoryRefused) || fault.Is(err, fault.AdvisoryInvalid) || fault.Is(err, fault.AdvisoryTooLarge)
}

// failedForGood reports whether a download failed, and no further attempt of this job would repeat it.
func (w *build) failedForGood(err error) bool {
	return isBadExport(err) || fault.Is(err, fault.AdvisoryUnreachable) && w.lease.Job.Attempt >= w.lease.Job.MaxAttempts
}

// downloadLists fetches KEV and EPSS. No scan needs them, so one that cannot be had keeps its former data and fails nothing.
func (w *build) downloadLists(ctx context.Context, active generation) error {
	for _, name := range threatLists {
		secret, shown := w.Source.listAddress(name)
		if secret == "" {
			continue
		}
		w.progress.Exports++
		w.begin(name)
		former, _ := active.find(name)
		err := w.download(ctx, name, secret, shown, former)
		if isBadExport(err) || fault.Is(err, fault.AdvisoryUnreachable) {
			w.progress.Lacking, err = append(w.progress.Lacking, name), ctx.Err()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *build) download(ctx context.Context, ecosystem, secret, shown string, former db.AdvisoryMembersInUseRow) error {
	conditions := http.Header{}
	if known := former.AdvisoryMember; known.Source == shown && verify(ctx, w.Queries, former.AdvisoryPack) == nil {
		if known.Etag != "" {
			conditions.Set("If-None-Match", known.Etag)
		} else if known.LastModified != "" {
			conditions.Set("If-Modified-Since", known.LastModified)
		}
	}
	conditional := len(conditions) > 0
	get := func(header http.Header) (*http.Response, io.Reader, error) {
		return w.Source.get(ctx, secret, shown, header)
	}
	response, body, err := get(conditions)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	content := &resumable{get: get, response: response, content: body, etag: response.Header.Get("ETag"), size: response.ContentLength}
	defer content.close()
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		return w.take(ctx, content, response.ContentLength, db.AdvisoryMember{
			Ecosystem: ecosystem, FetchedAt: time.Now(), Source: shown,
			Etag: safetext.Fit(response.Header.Get("ETag"), maxValidator), LastModified: safetext.Fit(response.Header.Get("Last-Modified"), maxValidator),
		})
	case status == http.StatusNotModified && conditional:
		former.AdvisoryMember.FetchedAt = time.Now()
		return w.lease.InTx(ctx, func(tx *db.Queries) error { return w.add(ctx, tx, former.AdvisoryMember) })
	case status == http.StatusNotFound || status == http.StatusGone:
		w.progress.Lacking = append(w.progress.Lacking, ecosystem)
		return nil
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return fault.AdvisoryUnreachable.New("%s answered with status %d.", shown, status)
	default:
		return fault.AdvisoryRefused.New("%s answered with status %d. Check --advisory-base and --advisory-ecosystem.", shown, status)
	}
}

// get returns the response, and its body under the limits of size and silence.
func (s Source) get(ctx context.Context, secret, shown string, header http.Header) (*http.Response, io.Reader, error) {
	ctx, stop := context.WithCancelCause(ctx)
	silence := time.AfterFunc(s.Stall, func() { stop(fmt.Errorf("nothing came for the %s that --advisory-stall allows", s.Stall)) })
	unreachable := func(err error) error {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		return fault.AdvisoryUnreachable.New("%s could not be downloaded: %v.", shown, cmp.Or(context.Cause(ctx), err))
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, secret, nil)
	if err != nil {
		return nil, nil, unreachable(err)
	}
	request.Header, request.Close = header, true
	request.Header.Set("User-Agent", "vaglio")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, nil, unreachable(err)
	}
	return response, &meter{from: response.Body, tell: func(read int64, err error) error {
		switch silence.Reset(s.Stall); {
		case max(read, response.ContentLength) > s.MaxBytes:
			return fault.AdvisoryTooLarge.New("%s has more than the %d bytes that --advisory-max-size allows.", shown, s.MaxBytes)
		case err != nil && !errors.Is(err, io.EOF):
			return unreachable(err)
		}
		return err
	}}, nil
}
