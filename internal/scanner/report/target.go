package report

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"vaglio/internal/model/safetext"
)

// A target is what a report looked at. A scan replaces the earlier one of the same target and
// scanner, so a target's name must tell two things apart and stay the same from build to build.
const (
	// unnamedImage keeps the report of an image from replacing that of the repository.
	unnamedImage = "image"
	// unnamedTarget stands in a list of targets for a report that named none.
	unnamedTarget   = "repository"
	targetSeparator = ", "
	maxTargetBytes  = 200
)

var (
	imageForm = regexp.MustCompile(`^([A-Za-z0-9][A-Za-z0-9.-]*(:\d+)?/)?[a-z0-9][a-z0-9._-]*(/[a-z0-9][a-z0-9._-]*)*$`)
	imageID   = regexp.MustCompile(`^(sha256:)?[0-9a-f]{12,64}$`)
	// Grype and Syft take an image as SOURCE:NAME. With the first group, the name is a path.
	imageSource    = regexp.MustCompile(`^(?:(docker-archive|oci-archive|oci-dir|singularity)|docker|podman|containerd|registry):(?://)?`)
	archiveEnding  = regexp.MustCompile(`\.(tar|tar\.gz|tgz|tar\.zst|oci|sif)$`)
	localRegistry  = regexp.MustCompile(`^(localhost|127\.0\.0\.1):\d+/`)
	temporaryName  = regexp.MustCompile(`(?i)(^|/)(tmp|_?temp)([^a-z][^/]*|[a-z0-9_]{8})?(/|$)`)
	trailingNumber = regexp.MustCompile(`[-_.]v?\d+\.\d.*$`)

	// perBuild matches a part of a name that a build made up: a UUID, a date and time, a version,
	// a commit id, a long number or a numbered run. Short numbers stay, as in "node-18" and "ubuntu-24.04".
	perBuild = regexp.MustCompile(`(?i)(?:^|[-_.:/@ ])(?:` +
		`[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}` +
		`|\d{4}-?\d\d-?\d\d(?:[T _-]\d\d[:-]?\d\d(?:[:-]?\d\d)?(?:\.\d+)?(?:Z|\+\d\d:?\d\d)?)?` +
		`|(?:v?\d+\.\d+\.\d+|v\d+\.\d+)(?:[-+.]?(?:rc|alpha|beta|dev|snapshot)\.?\d*)?` +
		`|(?:sha256:|sha-|g)?[0-9a-f]{7,64}|\d{3,}|(?:build|run|job|pr|mr|attempt)[-_#]?\d+` +
		`)($|[-_.:/@ ])`)
)

// stableName removes from a name what changes with each build.
func stableName(name string) string {
	name = safetext.Fit(withoutSecrets(name), maxTargetBytes) // Redaction would not recognise what is left of a secret.
	for previous := ""; previous != name; {
		previous, name = name, perBuild.ReplaceAllString(name, "$1")
	}
	// A comma would be taken for the end of the name in a list of targets.
	return strings.Trim(strings.Join(strings.Fields(strings.ReplaceAll(name, ",", " ")), " "), "-_:/@ ")
}

// imageTarget names an image without tag or digest. given is what the tool was told to scan, which
// may also be an id or a file, and tags are the names that the image itself carries.
func imageTarget(given string, tags ...string) string {
	isFile := archiveEnding.MatchString(given)
	// "docker:27" and "registry:2" are images of those names.
	if source := imageSource.FindStringSubmatch(given); source != nil && (source[1] != "" || !startsLikeTag(given[len(source[0]):])) {
		given, isFile = given[len(source[0]):], isFile || source[1] != ""
	}
	if name := imageName(given); name != "" && !isFile {
		return name
	}
	for _, tag := range slices.Sorted(slices.Values(tags)) {
		if name := imageName(tag); name != "" {
			return name
		}
	}
	if file := archiveEnding.ReplaceAllString(path.Base(slashed(given)), ""); isFile && !temporaryName.MatchString(file) {
		return cmp.Or(stableName(trailingNumber.ReplaceAllString(file, "")), unnamedImage)
	}
	return unnamedImage
}

func startsLikeTag(text string) bool {
	return !strings.ContainsAny(text, "/:") && (text == "" || isDigit(text[0]) || text == "latest")
}

// imageName returns the repository of a reference such as "host:5000/team/api:1.2@sha256:…", or "" for anything else.
func imageName(reference string) string {
	name, _, _ := strings.Cut(reference, "@sha256:")
	if colon := strings.LastIndexByte(name, ':'); colon > strings.LastIndexByte(name, '/') {
		name = name[:colon]
	}
	if imageID.MatchString(reference) || !imageForm.MatchString(name) {
		return ""
	}
	// Tools differ in whether they spell out Docker Hub, and a registry inside the job has a port of the moment.
	name = localRegistry.ReplaceAllString(name, "localhost/")
	for _, prefix := range []string{"index.docker.io/", "docker.io/", "library/"} {
		name = strings.TrimPrefix(name, prefix)
	}
	if host, rest, found := strings.Cut(name, "/"); found && strings.ContainsAny(host, ".:") {
		return strings.TrimSuffix(host+"/"+stableName(rest), "/")
	}
	return stableName(name)
}

// sarifCategory reads automationDetails.id as GitHub does: the category ends at the last slash,
// and what follows it, or an id without a slash, names one run.
func sarifCategory(id string) string {
	return stableName(id[:strings.LastIndexByte(id, '/')+1])
}

// sbomTarget names an SBOM that is not of an image. It is never empty, so that it replaces no source
// scan. Tools give the path that they scanned as the subject's name, unless told another.
func sbomTarget(subject string) string {
	if subject = slashed(subject); isAbsolute(subject) || strings.HasPrefix(subject, "..") || temporaryName.MatchString(subject) {
		subject = ""
	}
	return strings.TrimSuffix("sbom:"+stableName(subject), ":")
}

// targetSet gathers the targets of one scanner's reports.
type targetSet map[string]bool

func (s targetSet) add(targets string) {
	for target := range strings.SplitSeq(cmp.Or(targets, unnamedTarget), targetSeparator) {
		s[target] = true
	}
}

func (s targetSet) String() string {
	if len(s) == 1 && s[unnamedTarget] {
		return ""
	}
	return strings.Join(slices.Sorted(maps.Keys(s)), targetSeparator)
}

// JoinTargets gives one name to the targets of several reports, whatever their order.
func JoinTargets(targets []string) string {
	set := targetSet{}
	for _, target := range targets {
		set.add(target)
	}
	return set.String()
}
