package api_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/project"
	"vaglio/internal/testkit/apptest"
)

type page[Item any] struct {
	Items []Item
	Next  *int64 `json:"next_cursor"`
}

func TestSettingsChangeOnlyWhereNamed(t *testing.T) {
	s := start(t, apptest.Options{})
	s.scanOf("branch=main", threeFindings())
	s.do("PATCH /projects/shop", object{"expected_revision": 1, "allow_reapply": true, "exclusions": []string{"vendor"}})
	change := object{"expected_revision": 2, "policy": object{"most": object{"high": 1}}}
	saved := get[project.Project](s, "PATCH /projects/shop", change)
	if !saved.AllowReapply || len(saved.Exclusions) != 1 || !saved.Policy.FailOnSecrets || fmt.Sprint(saved.Policy.Most) != "map[high:1]" {
		t.Errorf("got %+v", saved)
	}
	if conflict := s.refused(409, "revision_conflict", "PATCH /projects/shop", change); conflict.Revision != 3 {
		t.Errorf("the conflict is at %d", conflict.Revision)
	}
	s.refused(422, "invalid_request", "PATCH /projects/shop", object{"policy": object{"off": true}})
	type listed struct {
		Latest apitype.Scan `json:"latest_scan"`
	}
	if projects := get[page[listed]](s, "GET /projects", nil); projects.Items[0].Latest.Gate.Outcome != "pass" {
		t.Errorf("got %+v", projects)
	}
}

func TestListsGoOnFromTheirCursors(t *testing.T) {
	s := start(t, apptest.Options{})
	s.scanOf("branch=main", threeFindings())
	s.scanOf("branch=main", threeFindings())
	s.scanOf("", []byte(`{"bomFormat":"CycloneDX","specVersion":"1.6","components":[{"name":"left"},{"name":"right"},{"name":"up"}]}`))
	for route, want := range map[string]int{
		"/projects/shop/scans?": 3, "/projects/shop/scans?branch=main&": 2, "/projects/shop/scans?branch=&": 1,
		"/jobs?kind=scan&": 3, "/scans/3/components?": 3, "/scans/3/components?q=left&": 1, "/audit?action=project&": 1, "/packages?q=right&": 1,
	} {
		seen := map[string]bool{}
		for cursor := new(int64(0)); cursor != nil; {
			found := get[page[object]](s, fmt.Sprintf("GET %slimit=2&cursor=%d", route, *cursor), nil)
			for _, item := range found.Items {
				seen[fmt.Sprint(item["id"], item["name"])] = true
			}
			cursor = found.Next
		}
		if len(seen) != want {
			t.Errorf("%s listed %v, not %d", route, seen, want)
		}
	}
	if sbom := get[object](s, "GET /scans/3/sbom", nil); sbom["bomFormat"] != "CycloneDX" {
		t.Errorf("got %v", sbom)
	}
}

func TestPeopleAndTokens(t *testing.T) {
	s := start(t, apptest.Options{NoWorker: true})
	type link struct {
		ID          int64
		URL, Secret string
	}
	invitation, spare := get[link](s, "POST /invitations", object{}), get[link](s, "POST /invitations", object{"role": "admin"})
	s.do(fmt.Sprint("DELETE /invitations/", spare.ID), nil)
	if open := get[page[link]](s, "GET /invitations", nil).Items; len(open) != 1 || open[0].Secret != "" || invitation.URL != s.URL+"/join/"+invitation.Secret {
		t.Errorf("got %+v for %+v", open, invitation)
	}
	_, err := s.world.Auth.Redeem(t.Context(), invitation.Secret, "reviewer", strings.Repeat("long enough ", 2), netip.IPv6Loopback())
	apptest.Check(t, err)

	s.do("PUT /projects/shop/members/reviewer", object{"role": "reviewer"})
	if members := get[page[auth.Membership]](s, "GET /projects/shop/members", nil).Items; len(members) != 1 || members[0].Role != auth.Reviewer {
		t.Errorf("got %+v", members)
	}
	s.do("DELETE /projects/shop/members/reviewer", nil)
	if members := get[page[auth.Membership]](s, "GET /projects/shop/members", nil).Items; len(members) != 0 {
		t.Errorf("got %+v", members)
	}
	if reset := get[link](s, "POST /users/reviewer/reset-link", nil); reset.Secret == "" {
		t.Errorf("got %+v", reset)
	}
	s.refused(422, "invalid_request", "PATCH /users/reviewer", object{})
	s.do("PATCH /users/reviewer", object{"disabled": true})
	if users := get[page[auth.User]](s, "GET /users", nil).Items; !users[0].Disabled || users[0].Admin {
		t.Errorf("got %+v", users)
	}

	token := get[auth.IssuedToken](s, "POST /tokens", object{"name": "ci", "role": "submitter", "project": "shop"})
	asCI := []string{"Authorization", "Bearer " + token.Secret}
	s.refused(403, "forbidden", "GET /users", nil, asCI...)
	if listed := s.do("GET /tokens", nil); !strings.Contains(listed, `"ci"`) || strings.Contains(listed, token.Secret) {
		t.Errorf("got %s", listed)
	}
	s.do(fmt.Sprint("DELETE /tokens/", token.ID), nil)
	s.refused(401, "unauthenticated", "GET /me", nil, asCI...)
}
