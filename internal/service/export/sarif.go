package export

import (
	"bufio"
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
)

// writeSARIF writes a run for each scanner, so that a finding keeps its scanner and rule wherever it goes.
func writeSARIF(ctx context.Context, w *bufio.Writer, from source) error {
	rules, err := from.findings.Rules(ctx)
	if err != nil {
		return err
	}
	d := newDocument(w)
	d.member("$schema", "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json")
	d.member("version", "2.1.0")
	d.array("runs", func() error {
		var written []string
		left := from.findings.Total
		for _, coverage := range from.scan.Coverage {
			if slices.Contains(written, coverage.Scanner) {
				continue
			}
			run := source{scan: from.scan, findings: from.findings.Only(facet.Scanner, coverage.Scanner)}
			if err := writeRun(ctx, d, run, coverage, rules); err != nil {
				return err
			}
			written, left = append(written, coverage.Scanner), left-run.findings.Total
		}
		if left != 0 {
			return fmt.Errorf("%d findings of scan %d belong to no scanner of its coverage", left, from.scan.ID)
		}
		return nil
	})
	return d.tokens(jsontext.EndObject)
}

func writeRun(ctx context.Context, d *document, from source, coverage finding.Coverage, rules []finding.Rule) error {
	driver := sarifDriver{coverage.Scanner, coverage.Version, describeRules(from.findings, coverage.Scanner, rules)}
	_ = d.tokens(jsontext.BeginObject)
	d.member("tool", object{"driver": driver})
	d.member("invocations", []object{invocation(from, coverage.Scanner)})
	d.member("properties", object{
		"vaglio/project": from.scan.Project, "vaglio/scan": from.scan.ID, "vaglio/branch": from.scan.Branch, "vaglio/commit": from.scan.Commit,
		"vaglio/findings_revision": from.findings.Revision,
	})
	d.array("results", func() error {
		var result sarifResult
		return from.each(ctx, func(f *apitype.Finding) error {
			result.describe(f)
			return d.value(&result)
		})
	})
	return d.tokens(jsontext.EndObject)
}

// invocation fails every run of an incomplete scan, since a reader may look at only one.
func invocation(from source, scanner string) object {
	notifications := []object{}
	notify := func(text string) {
		notifications = append(notifications, object{"level": "error", "message": sarifText{Text: text}})
	}
	if !from.complete() {
		notify(fmt.Sprintf("The status of scan %d is %s, so findings may be missing.", from.scan.ID, from.scan.Status))
		for _, coverage := range from.scan.Coverage {
			for _, problem := range coverage.Problems {
				if coverage.Scanner == scanner {
					notify(problem)
				}
			}
		}
	}
	return object{"executionSuccessful": from.complete(), "toolExecutionNotifications": notifications}
}

type sarifDriver struct {
	Name    string      `json:"name"`
	Version string      `json:"version,omitzero"`
	Rules   []sarifRule `json:"rules"`
}

type sarifText struct {
	Text     string `json:"text"`
	Markdown string `json:"markdown,omitzero"`
}
