package client

import (
	"cmp"
	"os"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/gitref"
)

// Origin is where code comes from. Either part may be empty.
type Origin struct{ Branch, Commit string }

// pipeline is what a CI system says that it is running on.
type pipeline struct {
	Origin
	// request is the number of the pull or merge request, whose source Branch then is.
	request string
	fork    bool
	// foreign says that the job may be looking at other code than its branch's.
	foreign bool
}

// Locate decides what to call the code. The default branch's scans are everyone's baseline and the
// source of reapplied decisions, so only that branch's own code gets its name.
func Locate(checkout Origin, getenv func(string) string, defaultBranch string) Origin {
	var p pipeline
	switch {
	case getenv("GITHUB_ACTIONS") == "true":
		p = gitHub(getenv)
	case getenv("GITLAB_CI") == "true":
		p = gitLab(getenv)
	default:
		p.Origin = checkout
	}
	located := Origin{p.Branch, cmp.Or(checkout.Commit, p.Commit)}
	stored, _ := gitref.Branch(p.Branch)
	switch isDefault := stored == defaultBranch; {
	case p.request != "" && (p.fork || isDefault):
		located.Branch = "pr-" + p.request + ":" + p.Branch // No Git branch has a colon in its name.
	case isDefault && (p.foreign || p.Branch != defaultBranch || p.Commit != "" && p.Commit != located.Commit):
		located.Branch = ""
	}
	return located
}

func gitHub(getenv func(string) string) pipeline {
	p := pipeline{Origin: Origin{Commit: getenv("GITHUB_SHA")}}
	if p.Branch = getenv("GITHUB_HEAD_REF"); p.Branch != "" {
		type side struct {
			Repo struct {
				Name string `json:"full_name"`
			} `json:"repo"`
		}
		var event struct {
			Request struct {
				Number int  `json:"number"`
				Head   side `json:"head"`
				Base   side `json:"base"`
			} `json:"pull_request"`
		}
		// Without the event, as in a container, the request still never gets the default branch's name.
		data, _ := os.ReadFile(getenv("GITHUB_EVENT_PATH"))
		_ = json.Unmarshal(data, &event)
		p.request, p.fork = strconv.Itoa(event.Request.Number), event.Request.Head != event.Request.Base
		return p
	}
	if branch, ok := strings.CutPrefix(getenv("GITHUB_REF"), "refs/heads/"); ok {
		p.Branch = branch
	}
	// Events such as workflow_run and issue_comment name the default branch whatever they are about.
	event := getenv("GITHUB_EVENT_NAME")
	p.foreign = event != "push" && event != "schedule" && event != "workflow_dispatch" && event != ""
	return p
}

func gitLab(getenv func(string) string) pipeline {
	p := pipeline{Origin: Origin{getenv("CI_COMMIT_BRANCH"), getenv("CI_COMMIT_SHA")}}
	if p.request = getenv("CI_MERGE_REQUEST_IID"); p.request != "" {
		p.Branch, p.fork = getenv("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME"), getenv("CI_MERGE_REQUEST_SOURCE_PROJECT_ID") != getenv("CI_MERGE_REQUEST_PROJECT_ID")
	} else if p.request = getenv("CI_EXTERNAL_PULL_REQUEST_IID"); p.request != "" {
		p.Branch = getenv("CI_EXTERNAL_PULL_REQUEST_SOURCE_BRANCH_NAME")
		p.fork = getenv("CI_EXTERNAL_PULL_REQUEST_SOURCE_REPOSITORY") != getenv("CI_EXTERNAL_PULL_REQUEST_TARGET_REPOSITORY")
	}
	return p
}
