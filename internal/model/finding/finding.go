// Package finding holds the rules of evidence: what a finding is, how it is
// recognised again, ordered, bounded and encoded, and which states it may have.
package finding

// Finding is one piece of published evidence. It never changes; decisions are kept beside it.
type Finding struct {
	Scanner  string
	Rule     string
	Category Category
	Severity Severity
	// Path is project-relative with forward slashes, or empty.
	Path string
	// Positions count from 1; 0 is unknown.
	Line, Column, EndLine int32
	Message               string
	Snippet               string
	// SnippetLine is the number of the snippet's first line.
	SnippetLine int32
	Fingerprint Fingerprint
	// Twins is the size of the group that shares this finding's identity, or 0 when it is alone.
	Twins              int32
	SuppressedInSource bool
	Metadata           Metadata
}

// Metadata is what only some findings have.
type Metadata struct {
	CWE []int `json:"cwe,omitempty"`
	// Advisories lists the advisory's id and its aliases.
	Advisories   []string   `json:"advisories,omitempty"`
	Ecosystem    string     `json:"ecosystem,omitempty"`
	Package      string     `json:"package,omitempty"`
	Version      string     `json:"version,omitempty"`
	PURL         string     `json:"purl,omitempty"`
	FixedVersion string     `json:"fixed_version,omitempty"`
	Dependency   Dependency `json:"dependency,omitzero"`
	// Exploited says that CISA's catalogue of known exploited vulnerabilities listed the advisory when the finding was published.
	Exploited bool `json:"exploited,omitzero"`
	// Match says why an advisory applies to this version.
	Match string  `json:"match,omitempty"`
	Score float64 `json:"score,omitzero"`
	// Unrated marks a severity that is only a default: high for an advisory, or its engine's setting.
	Unrated bool   `json:"unrated,omitzero"`
	HelpURL string `json:"help_url,omitempty"`
	// Commit is where in history a secret was seen.
	Commit string `json:"commit,omitempty"`
	// LineHash is a keyed digest of the finding's code that stays the same when lines move: of the tool's own
	// hash, or in a source scan of the whole Python statement.
	LineHash string `json:"line_hash,omitempty"`
	// StartsEarlier says that the code begins before Line, so that the fingerprint misses a part of it. LineHash does not.
	StartsEarlier bool `json:"starts_earlier,omitzero"`
	// Masked marks a secret that arrived masked with no commit to pin it. Its fingerprint differs in every scan.
	Masked bool `json:"masked,omitzero"`
	// SecretID is a keyed digest of a secret's value alone, whichever scanner found it and wherever.
	// It is empty, and so is SecretLook, if the value arrived masked.
	SecretID     string       `json:"secret_id,omitempty"`
	SecretReason SecretReason `json:"secret_reason,omitempty"`
	SecretLook   SecretLook   `json:"secret_look,omitempty"`
	// Flow is the path of the data from source to sink.
	Flow []Step `json:"flow,omitempty"`
	// Related holds the finding's further locations.
	Related []Step `json:"related,omitempty"`
}

// Step is one place that a finding refers to.
type Step struct {
	Path    string `json:"path,omitempty"`
	Line    int32  `json:"line,omitzero"`
	Message string `json:"message,omitempty"`
}

// Rule is the text that all findings of one scanner's rule share.
type Rule struct {
	Scanner string `json:"scanner"`
	ID      string `json:"id"`
	Title   string `json:"title"`
	// Help is Markdown.
	Help string `json:"help"`
}

// Draft is a finding as a reader or engine saw it: uncut, unredacted and without a fingerprint.
type Draft struct {
	Finding
	// Content is what makes the finding the same one in another scan: the secret, or a
	// dependency's package without its version. When empty, the snippet serves, or else the message.
	Content string
	// Secrets are values to remove from every text of the result.
	Secrets []string
	// SecretValue is the one of them that the finding is about, unless the tool masked it.
	SecretValue string
	// Unrecognisable marks a secret that arrived masked and without a commit, so that nothing identifies it in another scan.
	Unrecognisable bool
	// ToolLineHash is the tool's hash of the code, or the code without its formatting. It could confirm a guess at a secret there, so only a keyed digest of it is published.
	ToolLineHash string
	// Begins is the first line of the code, where the tool says that and points at a later one.
	Begins int32
	// ListedInSBOM marks a vulnerability that an uploaded SBOM lists, which the matcher may find too.
	ListedInSBOM bool
}

// Sink receives what a reader or engine finds, from one goroutine at a time. It does not keep
// the draft after the call. Rules may come in any order and more than once; the first counts,
// and those that no finding uses are dropped.
type Sink interface {
	Finding(draft *Draft) error
	Rule(rule Rule) error
}

// List is a Sink that keeps everything in memory.
type List struct {
	Drafts []Draft
	Rules  []Rule
}

// Finding appends a copy of the draft.
func (l *List) Finding(draft *Draft) error {
	l.Drafts = append(l.Drafts, *draft)
	return nil
}

// Rule appends the rule.
func (l *List) Rule(rule Rule) error {
	l.Rules = append(l.Rules, rule)
	return nil
}

// EachText lets change rewrite every text of the finding.
func (f *Finding) EachText(change func(string) string) {
	for _, text := range [...]*string{&f.Scanner, &f.Rule, &f.Path, &f.Message, &f.Snippet} {
		*text = change(*text)
	}
	f.Metadata.eachText(change)
}

func (m *Metadata) texts() [8]*string {
	return [...]*string{&m.Ecosystem, &m.Package, &m.Version, &m.PURL, &m.FixedVersion, &m.Match, &m.HelpURL, &m.Commit}
}

func (m *Metadata) eachText(change func(string) string) {
	for _, text := range m.texts() {
		if *text != "" {
			*text = change(*text)
		}
	}
	for i, id := range m.Advisories {
		m.Advisories[i] = change(id)
	}
	m.Dependency.eachText(change)
	for _, steps := range [...][]Step{m.Flow, m.Related} {
		for i, step := range steps {
			steps[i].Path, steps[i].Message = change(step.Path), change(step.Message)
		}
	}
}

// EachText lets change rewrite every text of the rule.
func (r *Rule) EachText(change func(string) string) {
	r.Scanner, r.ID, r.Title, r.Help = change(r.Scanner), change(r.ID), change(r.Title), change(r.Help)
}
