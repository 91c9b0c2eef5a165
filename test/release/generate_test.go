package release

import (
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"testing"

	"vaglio/internal/testkit/mirror"
	"vaglio/test/harness"
)

var (
	releasedBinary = flag.String("released-binary", "", "make TestGenerate use this binary of a release, in place of today's")
	generateInto   = flag.String("into", "", "the folder that TestGenerate writes, in place of a temporary one")
)

// TestGenerate fills a database through a binary's API and records it. To pin a release:
//
//	go test ./test/release -run TestGenerate -released-binary /path/to/vaglio -into testdata/COMMIT
//
// Without flags it records today's binary in a temporary folder. That keeps the generator working,
// and shows that today's backups also give the same answers after a restore.
func TestGenerate(t *testing.T) {
	binary, folder := *releasedBinary, *generateInto
	if binary == "" {
		binary = todaysBinary(t)
	}
	if folder == "" {
		folder = t.TempDir()
	}
	check(t, os.MkdirAll(folder, 0o755))
	r := &record{folder: folder, Scans: map[string]submission{}, Uploads: map[string][]byte{}}
	r.Secrets = secrets{Tokens: map[string]string{}, Webhooks: map[string]string{}}

	original := &generator{instance: newInstance(t, binary, r), t: t, mirror: mirror.Start(t)}
	original.fill()
	original.run(t, "backup", r.backupFile())
	key, err := os.ReadFile(original.keyFile())
	check(t, err)
	r.Secrets.InstanceKey = string(key)

	// The answers come from a restored copy, adapted as in the tests.
	restored := restore(t, binary, r)
	r.Answers = restored.questions(t)
	for i, a := range r.Answers {
		r.Answers[i].Body = restored.ask(t, a.As, a.Request)
	}
	original.compare(t, slices.DeleteFunc(slices.Clone(r.Answers), func(a answer) bool { return a.Request == "/advisories" || a.Request == "/invitations" }))
	restored.resumeWork(t)
	for i, a := range r.Answers {
		r.Answers[i].ChangedByWaitingJobs = slices.ContainsFunc(differences("", a.Body, restored.ask(t, a.As, a.Request)),
			func(d difference) bool { return !isMeant(a.Request, d.field) })
	}
	r.save(t)
}

// generator fills an empty instance.
type generator struct {
	*instance
	t      *testing.T
	mirror *mirror.Mirror
}

func (g *generator) fill() {
	g.Secrets.Tokens["admin"] = g.run(g.t, "token", "create", "--name", "operator", "--role", "admin")
	provider := g.startIdentityProvider()
	web := g.startWeb(g.t, provider.flags...)
	for _, name := range []string{"shop", "images", "appliance", "formats", "queue", "empty", "deleted"} {
		g.call(g.admin, "POST /projects", object{"name": name})
	}
	g.call(g.admin, "POST /projects", object{"name": "library", "default_branch": "trunk"})
	g.call(g.admin, "DELETE /projects/deleted", object{"expected_revision": 1, "reason": "Made by mistake."})
	g.addPeople(web, provider)
	g.addIntegrations()

	// A scan can be cancelled reliably only while no worker runs.
	cancelled := g.submit("shop/cancelled", "Cancelled before it ran.", "branch=main", shopReport())
	g.call(g.admin, fmt.Sprintf("POST /jobs/%d/cancel", cancelled.JobID), nil)

	worker := g.resumeWork(g.t, g.siteFolder(), "--advisory-base", g.mirror.URL, "--advisory-ecosystem", "npm,PyPI")
	g.Scans["site/folder"] = submission{ID: get[list[struct{ ID int64 }]](g.t, g.admin, "/projects/site/scans").Items[0].ID, Project: "site", About: "The scan of a folder."}
	g.addShopHistory()
	g.addImages()
	g.addLibrary()
	g.addOtherReports()
	g.prepareQueue()
	g.awaitJobs(g.t)
	check(g.t, worker.Stop())
	g.addWaitingJobs()
}

// call sends a request such as "POST /projects" and returns the reply, which is nil if there is none.
func (g *generator) call(client harness.Client, request string, body any) (reply object) {
	g.t.Helper()
	var method, path string
	_, err := fmt.Sscan(request, &method, &path)
	check(g.t, err)
	if method == http.MethodDelete {
		check(g.t, client.Call(method, path, body, nil))
	} else {
		check(g.t, client.Call(method, path, body, &reply))
	}
	return reply
}

// questions lists every GET request that shows stored data.
func (in *instance) questions(t *testing.T) (questions []answer) {
	add := func(holder, request string, arguments ...any) {
		questions = append(questions, answer{As: holder, Request: fmt.Sprintf(request, arguments...)})
	}
	for _, holder := range slices.Sorted(maps.Keys(in.Secrets.Tokens)) {
		for _, request := range []string{"/me", "/projects", "/projects/shop", "/projects/library", "/tokens"} {
			add(holder, "%s", request)
		}
	}
	for _, request := range []string{"/users", "/invitations", "/advisories", "/advisor", "/packages?q=finch", "/packages?q=fern"} {
		add("admin", "%s", request)
	}
	// The cursors leave out the jobs and events that an upgrade adds.
	jobs := in.jobs(t)
	add("admin", "/jobs?limit=1000&cursor=%d", jobs[0].ID+1)
	add("admin", "/audit?limit=1000&cursor=%d", get[list[struct{ ID int64 }]](t, in.admin, "/audit").Items[0].ID+1)
	for _, job := range jobs {
		add("admin", "/jobs/%d", job.ID)
		if job.Kind == "advice" {
			add("admin", "/advice/%d", job.ID)
		}
	}
	for _, project := range get[list[struct{ Name string }]](t, in.admin, "/projects").Items {
		for _, part := range []string{"", "/members", "/webhook", "/scans", "/scans?branch=main"} {
			add("admin", "/projects/%s%s", project.Name, part)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(in.Scans)) {
		scan := in.scan(t, name)
		for _, part := range scanParts {
			add("admin", "/scans/%d%s", scan.ID, part)
		}
		if scan.PublishedAt != nil {
			for _, found := range in.findings(t, scan.ID) {
				add("admin", "/findings/%d", found.ID)
			}
		}
	}
	return questions
}

var scanParts = []string{
	"", "/components", "/components?vulnerable=true", "/sbom", "/reapply",
	"/findings?limit=1000&counts=state,severity,category,scanner,rule,package,new,regression,suppressed_in_source,advice",
	"/findings?limit=2", "/findings?state=open&severity=critical,high", "/findings?new=true", "/findings?path=web/", "/findings?q=query",
	"/groups?by=rule", "/groups?by=file", "/groups?by=package",
	"/export?format=jsonl", "/export?format=csv", "/export?format=sarif", "/export?format=vex",
}
