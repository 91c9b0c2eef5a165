package scanner

import (
	"slices"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/pipe"
	"vaglio/internal/redact"
)

// identities fingerprints drafts and gathers their secrets on another core. Its lists are whole once the relay has finished.
type identities struct {
	relay pipe.Relay[finding.Draft]
	// fingerprints are in the order of arrival.
	fingerprints []finding.Fingerprint
	secrets      redact.Reported
}

func newIdentities(fingerprinter *finding.Fingerprinter) *identities {
	x := new(identities)
	x.relay.Use = func(draft *finding.Draft) error {
		x.fingerprints = append(x.fingerprints, fingerprinter.Of(draft))
		for _, secret := range draft.Secrets {
			x.secrets.Add(secret)
		}
		return nil
	}
	return x
}

// add passes on a copy that is good only for its strings and secrets.
func (x *identities) add(draft finding.Draft, size int) error {
	draft.Secrets = slices.Clone(sharedSecrets(&draft))
	return x.relay.Pass(&draft, size+len(draft.Content)+len(draft.Path))
}
