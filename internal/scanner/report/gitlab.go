package report

import (
	"cmp"
	"strings"

	"vaglio/internal/model/finding"
)

var gitLabFormat = format{
	name: "gitlab",
	marks: []string{
		"/vulnerabilities/*/identifiers /vulnerabilities/*/location", "/vulnerabilities /scan", "/vulnerabilities /remediations",
		"/scan/scanner /scan/type",
	},
	hints:     []string{"/version /vulnerabilities"},
	manyTools: true,
	read:      readGitLab,
}

// gitLabReport is one analyser's report. Its description of the scan usually follows its findings.
type gitLabReport struct {
	coverage finding.Coverage
	// kind is the type of scan, such as "sast" or "container_scanning". Early reports have it only in each entry.
	kind    string
	targets targetSet
	// images holds the target of each image, which every entry repeats.
	images memo[string]
}

func readGitLab(d *document) error {
	r := gitLabReport{coverage: finding.Coverage{Scanner: "gitlab"}, targets: targetSet{}}
	var vulnerabilities *held
	err := d.listing("vulnerabilities", &r.coverage, func() (err error) {
		vulnerabilities, err = d.hold()
		return err
	}, func(key string) error {
		if key != "scan" {
			return nil
		}
		return d.object(func(key string) error { return r.readScan(d, key) })
	})
	if err != nil {
		return err
	}
	err = vulnerabilities.replay(func(d *document) error {
		return entries(d, func(e *gitLabVulnerability) error { return e.send(d, &r) })
	})
	r.coverage.Target = cmp.Or(r.targets.String(), gitLabUnnamedTargets[r.kind])
	d.cover(r.coverage)
	return err
}

var gitLabUnnamedTargets = map[string]string{
	"container_scanning": unnamedImage, "cluster_image_scanning": unnamedImage, "dast": unnamedSite, "api_fuzzing": unnamedSite,
}

func (r *gitLabReport) readScan(d *document, key string) error {
	switch key {
	case "type":
		return d.decode(&r.kind)
	case "scanner":
		var scanner struct {
			ID      string `json:"id"`
			Version word   `json:"version"`
		}
		err := d.decode(&scanner)
		// Each analyser is a scanner of its own, so that one's clean report does not replace another's findings.
		name := "gitlab " + scanner.ID
		r.coverage.Scanner, r.coverage.Version = ScannerOf(name), string(scanner.Version)
		d.outcome.ToolNames = append(d.outcome.ToolNames, name)
		return err
	case "status":
		var status string
		err := d.decode(&status)
		if status != "success" {
			r.coverage.Problems = addNotes(r.coverage.Problems, "The report says that the scan failed.")
		}
		return err
	case "messages":
		return entries(d, func(message *struct {
			Level string `json:"level"`
			Value string `json:"value"`
		}) error {
			switch strings.ToLower(message.Level) {
			case "fatal":
				r.coverage.Problems = addNotes(r.coverage.Problems, firstText(message.Value, "The scan had a fatal error."))
			case "warn":
				r.coverage.Unchecked = addNotes(r.coverage.Unchecked, message.Value)
			}
			return nil
		})
	case "scanned_resources":
		return entries(d, func(resource *struct {
			URL string `json:"url"`
		}) error {
			return r.addTarget(d, d.siteTarget(resource.URL))
		})
	}
	return nil
}

func (r *gitLabReport) addTarget(d *document, target string) error {
	if r.targets[target] {
		return nil
	}
	r.targets.add(target)
	return d.keep(smallRow + len(target))
}

func (r *gitLabReport) imageTarget(image string) string {
	target, known := r.images[image]
	if !known {
		name, _, _ := strings.Cut(image, " ") // Some versions add the system, as in "api:1 (debian 12)".
		target = imageTarget(name)
		r.images.remember(image, target)
	}
	return target
}
