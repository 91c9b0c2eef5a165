package client

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"text/tabwriter"

	"vaglio/internal/model/apitype"
)

// Upgrades returns what to upgrade in a branch or a release. An empty subject is the default branch.
func (c *Client) Upgrades(ctx context.Context, projectName string, subject Subject) (list apitype.Upgrades, err error) {
	err = c.call(ctx, http.MethodGet, "/projects/"+url.PathEscape(projectName)+"/upgrades?"+subject.query().Encode(), &list)
	if err == nil && list.Upgrades == nil {
		err = c.errNotVaglio()
	}
	return list, err
}

// PrintUpgrades writes them as a table.
func PrintUpgrades(w io.Writer, upgrades []apitype.Upgrade) error {
	if len(upgrades) == 0 {
		_, err := fmt.Fprintln(w, "Nothing to upgrade among the packages that were checked. `vaglio gate` says whether that is all of them.")
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PACKAGE\tVERSION\tUPGRADE TO\tCLOSES\tWORST\tNO FIX\tNOTES")
	for _, u := range upgrades {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\t%d\t%s\n", Line(u.Package), Line(u.Version), Line(cmp.Or(u.To, "-")), u.Closes, Line(string(u.Severity)), len(u.NoFix), Line(notesOn(u)))
	}
	return table.Flush()
}

func notesOn(u apitype.Upgrade) string {
	var notes []string
	note := func(applies bool, text string) {
		if applies {
			notes = append(notes, text)
		}
	}
	note(u.Malware, "malware: remove it and rotate secrets")
	note(u.Exploited, "known exploited")
	note(u.EPSS > 0, "EPSS "+apitype.FormatEPSS(u.EPSS))
	note(u.Major, "major step")
	for _, place := range u.Places[:min(len(u.Places), 1)] {
		note(place.Path != "", place.Path+strings.TrimSuffix(fmt.Sprint(":", place.Line), ":0"))
		note(place.Dependency.Describe() != "", place.Dependency.Describe())
	}
	return strings.Join(notes, "; ")
}
