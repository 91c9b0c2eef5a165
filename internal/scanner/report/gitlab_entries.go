package report

import (
	"cmp"
	"path"
	"regexp"
	"strings"
	"sync"

	"vaglio/internal/model/ecosystem"
	"vaglio/internal/model/finding"
)

type gitLabVulnerability struct {
	Category    string `json:"category"`
	Name        string `json:"name"`
	Message     string `json:"message"`
	Description string `json:"description"`
	Solution    string `json:"solution"`
	Severity    string `json:"severity"`
	Code        string `json:"raw_source_code_extract"`
	Identifiers few[struct {
		Type  string `json:"type"`
		Name  string `json:"name"`
		Value word   `json:"value"`
		URL   string `json:"url"`
	}] `json:"identifiers"`
	Vectors few[struct {
		Vector string `json:"vector"`
	}] `json:"cvss_vectors"`
	Evidence optional[struct {
		Summary string `json:"summary"`
	}] `json:"evidence"`
	Location gitLabLocation `json:"location"`
}

// gitLabLocation has the parts of every kind of scan.
type gitLabLocation struct {
	File      string  `json:"file"`
	StartLine ordinal `json:"start_line"`
	EndLine   ordinal `json:"end_line"`
	Class     string  `json:"class"`
	// Method is that of a class, or of an HTTP request.
	Method string `json:"method"`
	Commit struct {
		SHA string `json:"sha"`
	} `json:"commit"`
	Dependency struct {
		Package struct {
			Name string `json:"name"`
		} `json:"package"`
		Version word `json:"version"`
	} `json:"dependency"`
	System       string `json:"operating_system"`
	Image        string `json:"image"`
	DefaultImage string `json:"default_branch_image"`
	Hostname     string `json:"hostname"`
	Path         string `json:"path"`
	Parameter    string `json:"param"`
	CrashType    string `json:"crash_type"`
	CrashState   string `json:"crash_state"`
	Stack        string `json:"stacktrace_snippet"`
}

func (e *gitLabVulnerability) send(d *document, r *gitLabReport) error {
	at, title := &e.Location, firstText(e.Name, e.Message)
	draft := &finding.Draft{Finding: finding.Finding{
		Scanner: r.coverage.Scanner, Path: d.roots.relative(at.File), Line: int32(at.StartLine), EndLine: int32(at.EndLine),
		Category: finding.Code, Message: firstText(e.Message, e.Name, firstSentence(e.Description)),
	}}
	if e.readIdentifiers(draft); draft.Rule == "" {
		return d.missing("identifiers")
	}
	var vectors opinion
	for _, given := range e.Vectors {
		vectors.addVector(given.Vector)
	}
	rateByLabel(draft, e.Severity, vectors)
	var err error
	switch kind := cmp.Or(r.kind, e.Category); {
	case at.Image != "":
		err = r.addTarget(d, r.imageTarget(cmp.Or(at.DefaultImage, at.Image)))
		fallthrough
	case kind == "dependency_scanning", at.Dependency.Package.Name != "":
		e.identifyDependency(draft)
	case kind == "dast", kind == "api_fuzzing", at.Hostname != "":
		site := at.Hostname
		if site != "" && !strings.Contains(site, "://") {
			site = "https://" + site
		}
		err = r.addTarget(d, d.siteTarget(site))
		title = firstText(title, e.primaryName(), draft.Rule)
		address := strings.TrimSuffix(site, "/") + "/" + strings.TrimPrefix(at.Path, "/")
		webRequest{address, at.Method, at.Parameter, e.Evidence.value.Summary}.identify(d.reading, draft, title)
	case at.CrashType != "" || at.CrashState != "":
		// The stack trace has addresses and a seed, which differ in each run.
		draft.Message, draft.Snippet = joinTexts(" in ", at.CrashType, firstSentence(at.CrashState)), at.Stack
		draft.Content = at.CrashType + "\n" + at.CrashState
	default:
		e.identifyCode(d, draft, kind)
	}
	return cmp.Or(err, d.emitWithRule(draft, firstText(title, e.primaryName()), e.Description, e.Solution))
}

func (e *gitLabVulnerability) primaryName() string {
	if len(e.Identifiers) == 0 {
		return ""
	}
	return e.Identifiers[0].Name
}

// readIdentifiers takes the rule from the first identifier, which GitLab calls the primary one.
func (e *gitLabVulnerability) readIdentifiers(draft *finding.Draft) {
	m := &draft.Metadata
	for _, id := range e.Identifiers {
		value := string(id.Value)
		switch strings.ToLower(id.Type) {
		case "cwe":
			m.CWE, value = addCWE(m.CWE, value), id.Name
		case "cve", "ghsa":
			m.Advisories = addIDs(m.Advisories, value)
		}
		if draft.Rule == "" {
			draft.Rule, m.HelpURL = firstText(value, id.Name), id.URL
		}
	}
	draft.Rule = firstText(draft.Rule, e.Name, e.Message)
}

// gitLabFix finds the versions in advice such as "Upgrade to version 2.2.3 or above." and "Upgrade apt from 1.4.8 to 1.4.9".
var gitLabFix = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^ to (?:versions? )?(v?\d[^ ,]*(?:, v?\d[^ ,]*)*)`)
})

func (e *gitLabVulnerability) identifyDependency(draft *finding.Draft) {
	m, at := &draft.Metadata, &e.Location
	m.Package, m.Version = at.Dependency.Package.Name, string(at.Dependency.Version)
	system, _, _ := strings.Cut(strings.ToLower(at.System), " ")
	system, _ = ecosystem.Split(system)
	if m.Ecosystem = cmp.Or(ecosystemOfFile[path.Base(draft.Path)], system); m.Ecosystem == ecosystem.Maven {
		m.Package = strings.Replace(withoutSecrets(m.Package), "/", ":", 1)
	}
	if to := strings.Index(e.Solution, " to "); to >= 0 && strings.HasPrefix(e.Solution, "Upgrade") {
		if fix := gitLabFix().FindStringSubmatch(e.Solution[to:]); fix != nil {
			m.FixedVersion = strings.TrimSuffix(fix[1], ".")
		}
	}
	if len(m.Advisories) > 0 { // The primary identifier is known only to GitLab.
		draft.Rule = firstText(m.Advisories[0], draft.Rule)
	}
	identifyPackage(draft)
	draft.Message = packageMessage(m, draft.Rule, firstText(e.Name, e.Description))
}

// ecosystemOfFile is needed because an entry names only the file that declares its package.
var ecosystemOfFile = map[string]string{
	"go.mod": ecosystem.Go, "go.sum": ecosystem.Go, "Cargo.lock": ecosystem.Crates, "composer.lock": ecosystem.Packagist,
	"package.json": ecosystem.NPM, "package-lock.json": ecosystem.NPM, "npm-shrinkwrap.json": ecosystem.NPM,
	"yarn.lock": ecosystem.NPM, "pnpm-lock.yaml": ecosystem.NPM,
	"requirements.txt": ecosystem.PyPI, "setup.py": ecosystem.PyPI, "Pipfile": ecosystem.PyPI, "Pipfile.lock": ecosystem.PyPI,
	"poetry.lock": ecosystem.PyPI, "uv.lock": ecosystem.PyPI,
	"pom.xml": ecosystem.Maven, "build.gradle": ecosystem.Maven, "build.gradle.kts": ecosystem.Maven, "build.sbt": ecosystem.Maven,
	"Gemfile.lock": ecosystem.RubyGems, "gems.locked": ecosystem.RubyGems, "packages.lock.json": ecosystem.NuGet,
}

func (e *gitLabVulnerability) identifyCode(d *document, draft *finding.Draft, kind string) {
	draft.Snippet, draft.Metadata.Commit = e.Code, realCommit(e.Location.Commit.SHA)
	tool := ""
	if len(e.Identifiers) > 0 {
		tool, _, _ = strings.Cut(e.Identifiers[0].Type, "_")
	}
	password, isQuoted := quotedPassword(firstText(e.Message, e.Name))
	switch {
	case kind == "secret_detection", tool == "gitleaks", tool == "trufflehog":
		identifySecret(draft, e.Code) // Secret detection extracts the secret alone.
	case isQuoted:
		identifyPassword(draft, password, e.Code)
	case d.isSecretRule(draft.Rule, draft.Metadata.CWE):
		identifySecretInCode(draft, e.Code, "")
	case tool == "kics":
		draft.Category = finding.Configuration
	case isBlank(e.Code) && e.Location.Class+e.Location.Method != "":
		draft.Content = e.Location.Class + "." + e.Location.Method + "\n" + withoutPositions(draft.Message)
	}
}
