package secondopinion

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/safetext"
	"vaglio/internal/store/db"
)

const (
	maxKey = 8 << 10
	// availabilityTTL is how long pages cache whether the Advisor is on. Another process may change that meanwhile.
	availabilityTTL = 3 * time.Second
)

var errOff = fault.AdvisorOff.New("The Advisor is off. An admin turns it on by setting an endpoint.")

// Destination is where text goes.
type Destination struct {
	URL   string `json:"url"`
	Model string `json:"model"`
}

// Endpoint is a destination with its key, if it needs one.
type Endpoint struct {
	Destination
	Key string `json:"-"`
}

// Check validates the endpoint and normalises its URL. Errors never quote the URL, which may hold a password.
func (e Endpoint) Check() (Endpoint, error) {
	e.URL, e.Model, e.Key = strings.TrimRight(strings.TrimSpace(e.URL), "/"), strings.TrimSpace(e.Model), strings.TrimSpace(e.Key)
	address, err := url.Parse(e.URL)
	switch {
	case err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" || !isToken(e.URL, finding.MaxName):
		return e, fault.InvalidRequest.New("The Advisor's URL is an http or https address, such as http://localhost:11434/v1.")
	case address.User != nil || strings.ContainsAny(e.URL, "?#"):
		return e, fault.InvalidRequest.New("Reviewers see the Advisor's URL, so it may hold no credentials, query or fragment. Give the key by itself.")
	case strings.HasSuffix(address.Path, "/chat/completions"):
		return e, fault.InvalidRequest.New("Leave /chat/completions off the Advisor's URL, which usually ends in /v1.")
	case e.Model == "" || safetext.Fit(printable(e.Model), finding.MaxName) != e.Model || strings.ContainsAny(e.Model, "\n\t"):
		return e, fault.InvalidRequest.New("Name the Advisor's model, in one line of at most %d bytes.", finding.MaxName)
	case !isToken(e.Key, maxKey):
		return e, fault.InvalidRequest.New("The Advisor's key is at most %d ASCII characters, without spaces.", maxKey)
	}
	return e, nil
}

func isToken(text string, size int) bool {
	return len(text) <= size && !strings.ContainsFunc(text, func(c rune) bool { return c <= ' ' || c > '~' })
}

// Status is the endpoint as an admin sees it.
type Status struct {
	On bool `json:"on"`
	Destination
	HasKey bool `json:"has_key"`
	// Fixed says that flags name the endpoint, so that it cannot be changed here.
	Fixed bool `json:"fixed"`

	sealedKey []byte
}

func (s *Service) status(ctx context.Context, queries *db.Queries) (Status, error) {
	if fixed := s.settings.Fixed; fixed.URL != "" {
		return Status{On: true, Destination: fixed.Destination, HasKey: fixed.Key != "", Fixed: true}, nil
	}
	row, err := queries.AdvisorEndpoint(ctx)
	if errors.Is(err, pgx.ErrNoRows) {
		return Status{}, nil
	}
	return Status{On: err == nil, Destination: Destination{row.URL, row.Model}, HasKey: row.SealedKey != nil, sealedKey: row.SealedKey}, err
}

// availability is the cached answer to whether the Advisor is on.
type availability struct {
	on bool
	at time.Time
}

// Offered reports whether pages should offer advice. The answer is cached, so it may lag. Requests for advice always
// check the database.
func (s *Service) Offered(ctx context.Context) bool {
	if seen := s.availability.Load(); seen != nil && time.Since(seen.at) < availabilityTTL {
		return seen.on
	}
	status, err := s.status(ctx, s.queries)
	if err == nil {
		s.availability.Store(&availability{status.On, time.Now()})
	}
	return status.On
}

// unlock returns the endpoint of that status, with its key.
func (s *Service) unlock(status Status) (Endpoint, error) {
	if status.Fixed {
		return s.settings.Fixed, nil
	}
	if !status.HasKey {
		return Endpoint{Destination: status.Destination}, nil
	}
	key, err := s.vault.Unseal(status.sealedKey)
	if err != nil {
		return Endpoint{}, fault.AdvisorKeyLost.New("The Advisor's key does not open under this instance key. An admin must enter it again.")
	}
	return Endpoint{status.Destination, string(key)}, nil
}

func (s *Service) seal(key string) ([]byte, error) {
	if key == "" {
		return nil, nil
	}
	return s.vault.Seal([]byte(key))
}
