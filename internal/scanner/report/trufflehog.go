package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"vaglio/internal/model/finding"
)

var truffleHogFormat = format{
	name:   "trufflehog",
	marks:  []string{"/DetectorName", "/SourceMetadata", "/stringsFound", "/*/DetectorName", "/*/SourceMetadata", "/*/stringsFound"},
	blanks: []string{"null", "[]"},
	read:   readTruffleHog,
}

type truffleHogResult struct {
	DetectorName, DetectorDescription, Raw, RawV2 string
	DetectorType                                  word
	Verified                                      bool
	SecretParts                                   optional[map[string]string]
	ExtraData                                     struct {
		Name  word `json:"name"`
		Guide word `json:"rotation_guide"`
	}
	SourceMetadata struct {
		// Data has one key, the kind of source.
		Data map[string]struct {
			File   word    `json:"file"`
			Line   ordinal `json:"line"`
			Commit word    `json:"commit"`
			Link   word    `json:"link"`
		}
	}
	// Version 2 wrote these.
	Reason  string      `json:"reason"`
	Path    string      `json:"path"`
	Commit  string      `json:"commitHash"`
	Strings few[string] `json:"stringsFound"`
}

// readTruffleHog reads JSON lines, or the same entries gathered into a list.
func readTruffleHog(d *document) error {
	d.cover(finding.Coverage{Scanner: "trufflehog"})
	if d.peek() == '[' {
		return entries(d, func(e *truffleHogResult) error { return e.send(d) })
	}
	for more := true; more; more = d.peek() == '{' {
		var e truffleHogResult
		if err := d.decode(&e); err != nil {
			return err
		}
		if err := e.send(d); err != nil {
			return err
		}
	}
	return nil
}

func (e *truffleHogResult) send(d *document) error {
	draft := &finding.Draft{Finding: finding.Finding{
		Scanner: "trufflehog", Rule: firstText(e.DetectorName, e.Reason, string(e.DetectorType)), Severity: finding.High,
		Path: d.roots.relative(e.Path), Metadata: finding.Metadata{Commit: e.Commit, HelpURL: string(e.ExtraData.Guide)},
	}}
	if draft.Rule == "" {
		return d.invalid(`an entry has no "DetectorName"; if it is a log line, keep standard error out of the report`)
	}
	if len(e.SourceMetadata.Data) > 1 {
		return d.invalid("an entry has more than one source")
	}
	if draft.Rule == "CustomRegex" {
		draft.Rule = firstText(string(e.ExtraData.Name), draft.Rule)
	}
	for _, source := range e.SourceMetadata.Data {
		draft.Path = d.roots.relative(cmp.Or(string(source.File), uriPath(string(source.Link))))
		draft.Line, draft.Metadata.Commit = int32(source.Line), realCommit(string(source.Commit))
	}
	draft.Message = "Found a secret of the kind " + draft.Rule + ", not verified."
	if e.Verified {
		draft.Severity, draft.Message = finding.Critical, "Found a secret of the kind "+draft.Rule+", verified as live."
	}
	identifySecret(draft, cmp.Or(e.RawV2, e.Raw, strings.Join(e.Strings, "\n")))
	if draft.SecretValue != "" && e.Raw != "" {
		draft.SecretValue = passwordOrWhole(e.Raw)
	}
	addSecrets(draft, e.Raw)
	addSecrets(draft, e.Strings...)
	if rest, ok := strings.CutPrefix(e.RawV2, e.Raw); ok && e.Raw != "" && !strings.Contains(e.Raw, "://") {
		addSecrets(draft, strings.TrimLeft(rest, ":;")) // Raw is often a key's id, and RawV2 adds the key.
	}
	for _, name := range slices.Sorted(maps.Keys(e.SecretParts.value)) { // Other parts are hosts, users and the like.
		if slices.ContainsFunc([]string{"key", "secret", "pass", "token"}, func(kind string) bool { return strings.Contains(name, kind) }) {
			addSecrets(draft, e.SecretParts.value[name])
		}
	}
	return d.emitWithRule(draft, draft.Rule, e.DetectorDescription)
}

// passwordOrWhole returns the password of a URL, which is what other tools report of one, and any other value as it is.
func passwordOrWhole(raw string) string {
	_, rest, isURL := strings.Cut(raw, "://")
	if at := strings.LastIndexByte(rest, '@'); isURL && at >= 0 {
		if _, password, ok := strings.Cut(rest[:at], ":"); ok {
			return password
		}
	}
	return raw
}
