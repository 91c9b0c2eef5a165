package client

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"vaglio/internal/model/apitype"
)

// semgrepPlaceholder is what Semgrep writes for the matched code when it is not logged in.
const semgrepPlaceholder = "requires login"

// secretHint matches the names and tags of tools and rules that look for secrets. It errs towards
// matching, and the server takes no added code for what it knows to be a secret.
var secretHint = regexp.MustCompile(`(?i)secret|passw|credential|hard.?code|(api|private|access).?(key|token)|` +
	`cwe\D{1,2}0*(259|321|798)\b|^(G101|B10[567])$|leaks|trufflehog|ggshield|gitguardian|nosey|kingfisher|credscan|^2ms`)

// result is the place of one entry of a report that lacks its code.
type result struct {
	// end is the offset of the entry's closing brace in the report.
	end                   int64
	path                  string
	line, column, endLine int
	isSecret              bool
}

// ordinal is a line or a column. The server also takes one in a string or with a decimal point.
type ordinal int32

func (o *ordinal) UnmarshalJSON(value []byte) error {
	digits, _, _ := strings.Cut(strings.Trim(string(value), `"`), ".")
	n, _ := strconv.ParseInt(digits, 10, 32) // Anything else is an unknown position.
	*o = ordinal(n)
	return nil
}

// codeless is what a report lacks.
type codeless struct {
	results []result
	// commits are those that the report says it describes.
	commits []string
}

// resultFinder gathers that from a report.
type resultFinder struct {
	walker
	found codeless
}

// findCodeless lists the results without code in a SARIF or Semgrep report.
func findCodeless(report io.Reader) (codeless, error) {
	w := resultFinder{walker: walker{jsontext.NewDecoder(report, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))}}
	err := w.members(func(key string) error {
		switch key {
		case "runs":
			return w.elements(w.sarifRun)
		case "results":
			return w.elements(w.semgrepResult)
		case "Results", "matches", "components": // The long lists of other formats are not worth reading through.
			return errOtherFormat
		}
		return w.SkipValue()
	})
	return w.found, err
}

// add keeps the entry that was just read, if it names a line.
func (w *resultFinder) add(r result) (kept bool) {
	if kept = r.path != "" && r.line > 0; kept {
		r.end, r.endLine = w.InputOffset()-1, max(r.endLine, r.line)
		w.found.results = append(w.found.results, r)
	}
	return kept
}

func (w *resultFinder) semgrepResult() error {
	type position struct {
		Line   ordinal `json:"line"`
		Column ordinal `json:"col"`
	}
	var e struct {
		Rule  string   `json:"check_id"`
		Path  string   `json:"path"`
		Start position `json:"start"`
		End   position `json:"end"`
		Extra struct {
			Lines    string `json:"lines"`
			Metadata struct {
				CWE     jsontext.Value `json:"cwe"`
				Product jsontext.Value `json:"product"`
			} `json:"metadata"`
		} `json:"extra"`
		Added *apitype.AddedCode `json:"vaglioCode"`
	}
	if err := w.decode(&e); err != nil || e.Rule == "" {
		return cmp.Or(err, errOtherFormat)
	}
	if isCode(e.Extra.Lines) || e.Added != nil {
		return nil
	}
	about := e.Extra.Metadata
	isSecret := secretHint.MatchString(e.Rule) || secretHint.Match(about.CWE) || secretHint.Match(about.Product)
	w.add(result{path: e.Path, line: int(e.Start.Line), column: int(e.Start.Column), endLine: int(e.End.Line), isSecret: isSecret})
	return nil
}

func isCode(text string) bool { return text != "" && text != semgrepPlaceholder }

type sarifComponent struct {
	Name  string `json:"name"`
	Rules []struct {
		ID         string `json:"id"`
		Properties struct {
			Tags jsontext.Value `json:"tags"`
			CWE  jsontext.Value `json:"cwe"`
		} `json:"properties"`
	} `json:"rules"`
}

type sarifRegion struct {
	Line    ordinal `json:"startLine"`
	Column  ordinal `json:"startColumn"`
	EndLine ordinal `json:"endLine"`
	Snippet struct {
		Text string `json:"text"`
	} `json:"snippet"`
}

type sarifResult struct {
	RuleID    string `json:"ruleId"`
	RuleIndex int    `json:"ruleIndex"`
	Rule      struct {
		ID    string `json:"id"`
		Index int    `json:"index"`
	} `json:"rule"`
	Locations []struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region  sarifRegion `json:"region"`
			Context sarifRegion `json:"contextRegion"`
		} `json:"physicalLocation"`
	} `json:"locations"`
	Added *apitype.AddedCode `json:"vaglioCode"`
}

// sarifRun marks the secrets at the run's end, since its rules may follow its results.
func (w *resultFinder) sarifRun() error {
	var tool struct {
		Driver     sarifComponent   `json:"driver"`
		Extensions []sarifComponent `json:"extensions"`
	}
	first, rules := len(w.found.results), []string{}
	err := w.members(func(key string) error {
		switch key {
		case "tool":
			return w.decode(&tool)
		case "versionControlProvenance":
			return w.elements(w.sarifProvenance)
		case "results":
			return w.elements(func() error {
				rule, kept, err := w.sarifResult()
				if kept {
					rules = append(rules, rule)
				}
				return err
			})
		}
		return w.SkipValue()
	})
	secretRules := map[string]bool{}
	for _, component := range append(tool.Extensions, tool.Driver) {
		for i, rule := range component.Rules {
			if secretHint.MatchString(rule.ID) || secretHint.Match(rule.Properties.Tags) || secretHint.Match(rule.Properties.CWE) {
				secretRules[rule.ID], secretRules[ruleNumber(i)] = true, true
			}
		}
	}
	findsSecrets := secretHint.MatchString(tool.Driver.Name)
	for i, rule := range rules {
		r := &w.found.results[first+i]
		r.isSecret = r.isSecret || findsSecrets || secretRules[rule]
	}
	return err
}

func ruleNumber(index int) string { return fmt.Sprint("#", index) }

func (w *resultFinder) sarifProvenance() error {
	var provenance struct {
		Commit string `json:"revisionId"`
	}
	err := w.decode(&provenance)
	if commitID.MatchString(provenance.Commit) {
		w.found.commits = append(w.found.commits, provenance.Commit)
	}
	return err
}

func (w *resultFinder) sarifResult() (rule string, kept bool, err error) {
	var e sarifResult
	if err := w.decode(&e); err != nil || len(e.Locations) == 0 {
		return "", false, err
	}
	rule = cmp.Or(e.RuleID, e.Rule.ID, ruleNumber(max(e.RuleIndex, e.Rule.Index)))
	place := e.Locations[0].Physical
	if isCode(place.Region.Snippet.Text) || isCode(place.Context.Snippet.Text) || e.Added != nil {
		return "", false, nil
	}
	path := strings.TrimPrefix(strings.TrimPrefix(place.Artifact.URI, "file:"), "//")
	if decoded, err := url.PathUnescape(path); err == nil {
		path = decoded
	}
	region := place.Region
	return rule, w.add(result{path: path, line: int(region.Line), column: int(region.Column), endLine: int(region.EndLine), isSecret: secretHint.MatchString(rule)}), nil
}
