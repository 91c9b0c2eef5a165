package client

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// build is what a CI system says that it is running on.
type build struct {
	// branch is the one being built, or a request's source branch. A tag build has none.
	branch, tag string
	// commit is what the system checks out, which for a request may be a merge.
	commit        string
	defaultBranch string
	// request is the number of the pull or merge request, and head the tip of its source branch where that is told apart from commit.
	request, head string
	// fork says that the request comes from another repository, or that the system does not tell.
	fork bool
	// checksOutBase says that commit is the tip of the request's target, without the request's changes.
	checksOutBase bool
	// mergeQueue marks the build of a merge that is about to be made.
	mergeQueue bool
	// indirect marks an event that names a branch while it may be about other code.
	indirect bool
	// unknown marks a CI system whose variables are not read.
	unknown bool
}

// environment looks up a variable.
type environment func(name string) string

func (env environment) isSet(name string) bool {
	return !slices.Contains([]string{"", "false", "0"}, strings.ToLower(env(name)))
}

// ciSystems is in order: Woodpecker also sets some of Drone's variables, and Gitea all of GitHub's.
var ciSystems = []struct {
	mark string
	read func(environment) build
}{
	{"GITHUB_ACTIONS", gitHub},
	{"GITEA_ACTIONS", gitHub},
	{"GITLAB_CI", gitLab},
	{"TF_BUILD", azurePipelines},
	{"BITBUCKET_BUILD_NUMBER", bitbucket},
	{"BITBUCKET_COMMIT", bitbucket},
	{"CIRCLECI", circleCI},
	{"BUILDKITE", buildkite},
	{"CI_PIPELINE_EVENT", woodpecker},
	{"DRONE", drone},
	{"JENKINS_URL", jenkins},
	{"JENKINS_HOME", jenkins},
}

// otherCIMarks are set by most systems, and by the well-known ones that do not set CI.
var otherCIMarks = []string{
	"CI", "CONTINUOUS_INTEGRATION", "BUILD_NUMBER", "BUILD_ID", "TEAMCITY_VERSION", "CODEBUILD_BUILD_ARN",
	"bamboo_planKey", "GO_PIPELINE_LABEL", "BUILDER_OUTPUT", "HUDSON_URL", "PROW_JOB_ID",
}

var commitID = regexp.MustCompile(`^[0-9a-f]+$`)

// detectBuild reads the CI system's variables. It returns false on someone's own machine.
func detectBuild(env environment) (build, bool) {
	for _, system := range ciSystems {
		if env.isSet(system.mark) {
			b := system.read(env)
			if !commitID.MatchString(b.commit) { // Buildkite may say "HEAD".
				b.commit = ""
			}
			return b, true
		}
	}
	return build{unknown: true}, slices.ContainsFunc(otherCIMarks, env.isSet)
}

// setRef takes a branch or a tag from its full name.
func (b *build) setRef(ref string) {
	if branch, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
		b.branch = branch
	} else if tag, ok := strings.CutPrefix(ref, "refs/tags/"); ok {
		b.tag = tag
	}
}

func gitLab(env environment) build {
	b := build{branch: env("CI_COMMIT_BRANCH"), tag: env("CI_COMMIT_TAG"), commit: env("CI_COMMIT_SHA"), defaultBranch: env("CI_DEFAULT_BRANCH")}
	if b.request = env("CI_MERGE_REQUEST_IID"); b.request != "" {
		b.branch, b.head = env("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME"), env("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA")
		b.fork = env("CI_MERGE_REQUEST_SOURCE_PROJECT_ID") != env("CI_MERGE_REQUEST_PROJECT_ID")
	} else if b.request = env("CI_EXTERNAL_PULL_REQUEST_IID"); b.request != "" {
		b.branch = env("CI_EXTERNAL_PULL_REQUEST_SOURCE_BRANCH_NAME")
		b.fork = env("CI_EXTERNAL_PULL_REQUEST_SOURCE_REPOSITORY") != env("CI_EXTERNAL_PULL_REQUEST_TARGET_REPOSITORY")
	}
	return b
}

func azurePipelines(env environment) build {
	b := build{commit: env("BUILD_SOURCEVERSION")}
	// For a repository on GitHub, the id is not the number that people see.
	if b.request = cmp.Or(env("SYSTEM_PULLREQUEST_PULLREQUESTNUMBER"), env("SYSTEM_PULLREQUEST_PULLREQUESTID")); b.request == "" {
		b.setRef(env("BUILD_SOURCEBRANCH"))
		return b
	}
	b.branch = strings.TrimPrefix(env("SYSTEM_PULLREQUEST_SOURCEBRANCH"), "refs/heads/")
	b.head, b.fork = env("SYSTEM_PULLREQUEST_SOURCECOMMITID"), env.isSet("SYSTEM_PULLREQUEST_ISFORK")
	return b
}

// bitbucket runs no pipeline for a request from a fork.
func bitbucket(env environment) build {
	return build{branch: env("BITBUCKET_BRANCH"), tag: env("BITBUCKET_TAG"), commit: env("BITBUCKET_COMMIT"), request: env("BITBUCKET_PR_ID")}
}

// circleCI builds a request from the repository itself as a push of its branch. Only a fork's has a number.
func circleCI(env environment) build {
	return build{branch: env("CIRCLE_BRANCH"), tag: env("CIRCLE_TAG"), commit: env("CIRCLE_SHA1"), request: env("CIRCLE_PR_NUMBER"), fork: true}
}

func buildkite(env environment) build {
	b := build{
		branch: env("BUILDKITE_BRANCH"), tag: env("BUILDKITE_TAG"), commit: env("BUILDKITE_COMMIT"),
		defaultBranch: env("BUILDKITE_PIPELINE_DEFAULT_BRANCH"),
	}
	if env.isSet("BUILDKITE_PULL_REQUEST") {
		b.request = env("BUILDKITE_PULL_REQUEST")
		b.fork = ownerAndName(env("BUILDKITE_PULL_REQUEST_REPO")) != ownerAndName(env("BUILDKITE_REPO"))
	}
	return b
}

// ownerAndName is the same for a repository's SSH and HTTPS addresses.
func ownerAndName(address string) string {
	folder, name := path.Split(strings.ReplaceAll(strings.TrimSuffix(address, ".git"), ":", "/"))
	return path.Base(folder) + "/" + name
}

// woodpecker, like Drone, gives a request's target as its branch, and does not tell a fork.
func woodpecker(env environment) build {
	event := env("CI_PIPELINE_EVENT")
	b := build{
		branch: env("CI_COMMIT_BRANCH"), tag: env("CI_COMMIT_TAG"), commit: env("CI_COMMIT_SHA"), defaultBranch: env("CI_REPO_DEFAULT_BRANCH"),
		indirect: !slices.Contains([]string{"push", "cron", "manual"}, event),
	}
	if strings.HasPrefix(event, "pull_request") {
		b.request, b.branch, b.fork = cmp.Or(env("CI_COMMIT_PULL_REQUEST"), "0"), env("CI_COMMIT_SOURCE_BRANCH"), true
	}
	return b
}

func drone(env environment) build {
	event := env("DRONE_BUILD_EVENT")
	b := build{
		branch: env("DRONE_BRANCH"), tag: env("DRONE_TAG"), commit: env("DRONE_COMMIT_SHA"), defaultBranch: env("DRONE_REPO_BRANCH"),
		indirect: !slices.Contains([]string{"push", "cron", "custom"}, event),
	}
	if event == "pull_request" || env("DRONE_PULL_REQUEST") != "" {
		b.request, b.branch, b.fork = cmp.Or(env("DRONE_PULL_REQUEST"), "0"), env("DRONE_SOURCE_BRANCH"), true
	}
	return b
}

// jenkins reads the variables of multibranch projects, and of the plugins that start a plain job for a request.
func jenkins(env environment) build {
	b := build{commit: env("GIT_COMMIT"), tag: env("TAG_NAME"), fork: true}
	switch {
	case env("CHANGE_ID") != "":
		b.request, b.branch, b.fork = env("CHANGE_ID"), cmp.Or(env("CHANGE_BRANCH"), env("BRANCH_NAME")), env("CHANGE_FORK") != ""
	case env("ghprbPullId") != "":
		// A plain job checks out what its settings say, so GIT_COMMIT need not be the request.
		b.request, b.branch, b.commit = env("ghprbPullId"), env("ghprbSourceBranch"), env("ghprbActualCommit")
	case env("gitlabMergeRequestIid") != "":
		b.request, b.branch, b.commit = env("gitlabMergeRequestIid"), env("gitlabSourceBranch"), env("gitlabMergeRequestLastCommit")
	case env("GERRIT_CHANGE_NUMBER") != "":
		b.request, b.branch, b.commit = env("GERRIT_CHANGE_NUMBER"), env("GERRIT_BRANCH"), env("GERRIT_PATCHSET_REVISION")
	case env("BRANCH_NAME") != "":
		if b.branch = env("BRANCH_NAME"); env.isSet("BRANCH_IS_PRIMARY") {
			b.defaultBranch = b.branch
		}
	case env("GIT_BRANCH") != "":
		name := strings.TrimPrefix(strings.TrimPrefix(env("GIT_BRANCH"), "refs/remotes/"), "origin/")
		if b.setRef(name); !strings.HasPrefix(name, "refs/") {
			b.branch = name
		}
	default:
		b.unknown = true
	}
	return b
}
