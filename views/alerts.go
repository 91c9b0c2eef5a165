package views

import (
	"fmt"
	"net/url"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/alert"
)

// The paths of the pages that cross projects.
const (
	InboxPath    = "/alerts"
	RegisterPath = "/accepted"
	ProjectsPath = "/projects"
)

// InboxURL is the inbox with a filter, given as pairs of key and value.
func InboxURL(pairs ...string) string { return WithQuery(InboxPath, pairs...) }

// ReasonInInbox lists the alerts that a reason of the default branch's gate counts.
func ReasonInInbox(projectName string, reason gate.Reason) string {
	query, _ := url.ParseQuery(reason.Filter) // The gate encoded it.
	query.Set(alert.ByProject, projectName)
	query.Set(alert.ByCounted, alert.Yes)
	return InboxPath + "?" + query.Encode()
}

// SecretInInbox lists a project's alerts about one secret, from all its pipelines.
func SecretInInbox(projectName, secretID string) string {
	return InboxPath + "?" + url.Values{alert.ByProject: {projectName}, alert.BySecret: {secretID}}.Encode()
}

// AlertURL is the lasting link to an alert.
func AlertURL(id int64) string { return fmt.Sprint(InboxPath, "/", id) }

// OverviewURL is the path of a project's overview.
func OverviewURL(name string) string { return ProjectURL(name) + "/overview" }

// OwnerName is empty for an alert without an owner.
func OwnerName(a apitype.Alert) string {
	switch {
	case a.Owner == nil:
		return ""
	case a.OwnerLeft:
		return *a.Owner + " (former member)"
	}
	return *a.Owner
}

// Age is the whole days since a time, in few letters.
func Age(since time.Time) string {
	if days := time.Since(since) / day; days > 0 {
		return Count(days, "day")
	}
	return "today"
}
