package client

import (
	"cmp"
	"os"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
)

// gitHubEvent is the part of a workflow's event that its variables leave out.
type gitHubEvent struct {
	Request struct {
		Number int        `json:"number"`
		Head   gitHubSide `json:"head"`
		Base   gitHubSide `json:"base"`
	} `json:"pull_request"`
	Repository gitHubRepository `json:"repository"`
}

type gitHubSide struct {
	Branch     string           `json:"ref"`
	Commit     string           `json:"sha"`
	Repository gitHubRepository `json:"repo"`
}

type gitHubRepository struct {
	Name          string `json:"full_name"`
	DefaultBranch string `json:"default_branch"`
}

// gitHub also reads Gitea and Forgejo Actions, which set the same variables.
func gitHub(env environment) build {
	var event gitHubEvent
	// The file may be out of reach, as in a container. What it would have said then counts as unknown.
	data, _ := os.ReadFile(env("GITHUB_EVENT_PATH"))
	_ = json.Unmarshal(data, &event)

	name, request := env("GITHUB_EVENT_NAME"), event.Request
	b := build{commit: env("GITHUB_SHA"), defaultBranch: event.Repository.DefaultBranch, checksOutBase: name == "pull_request_target"}
	// A review's event has the request, but no GITHUB_HEAD_REF.
	if b.branch = cmp.Or(env("GITHUB_HEAD_REF"), request.Head.Branch); b.branch != "" || b.checksOutBase {
		b.request, b.head = strconv.Itoa(request.Number), request.Head.Commit
		b.fork = request.Head.Repository.Name != request.Base.Repository.Name
		return b
	}
	b.setRef(env("GITHUB_REF"))
	b.mergeQueue = name == "merge_group"
	// Events such as workflow_run and issue_comment name the default branch whatever they are about.
	b.indirect = !slices.Contains([]string{"push", "schedule", "workflow_dispatch", ""}, name)
	if name == "schedule" { // It runs only on the default branch.
		b.defaultBranch = cmp.Or(b.defaultBranch, b.branch)
	}
	return b
}
