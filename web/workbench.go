package web

import (
	"net/http"
	"net/url"

	"github.com/a-h/templ"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/review"
	"vaglio/internal/service/scan"
	"vaglio/views/workbench"
)

// othersListed is how many of a project's latest scans the menu offers to compare with.
const othersListed = 10

// newWorkbenchLoader reads the scan and parses the URL. It does not load the list yet.
func (s *server) newWorkbenchLoader(r *http.Request) (b *workbenchLoader, err error) {
	b = &workbenchLoader{reviews: s.Review, advisor: s.Advisor}
	if b.Head, err = s.scanHead(r, pathID(r)); err == nil {
		b.Place, err = workbench.ParsePlace(b.Scan.ID, r.URL.Query())
	}
	return b, err
}

// workbenchPage loads only the part of the page that htmx asked for.
func (s *server) workbenchPage(w http.ResponseWriter, r *http.Request) error {
	b, err := s.newWorkbenchLoader(r)
	if err != nil {
		return err
	}
	b.Done = workbench.ParseDone(r.URL.Query().Get("done"))
	switch target := r.Header.Get("HX-Target"); {
	case target == "detail":
		if err := b.open(r.Context(), b.Place.Finding); err != nil {
			return err
		}
		return s.show(w, r, workbench.Detail(&b.View))
	case b.Scan.PublishedAt == nil:
	default:
		if err := b.load(r.Context()); err != nil {
			return err
		}
		if target == "panes" {
			w.Header().Set("HX-Push-Url", b.Place.URL())
			return s.show(w, r, workbench.Panes(&b.View))
		}
	}
	return s.show(w, r, workbench.Page(&b.View))
}

// parseShown reads what a page says that it shows: the open finding or alert, and the ids of its rows.
func parseShown(query url.Values) (open review.Expected, rows []int64) {
	for _, id := range query["row"] {
		rows = append(rows, wholeNumber(id))
	}
	return review.Expected{ID: wholeNumber(query.Get("finding")), Revision: int32(wholeNumber(query.Get("revision")))}, rows
}

// rowChanges returns the current states of the findings that a page shows.
func (s *server) rowChanges(w http.ResponseWriter, r *http.Request) error {
	seen, rows := parseShown(r.URL.Query())
	current, err := s.Review.ByID(r.Context(), actorOf(r), pathID(r), append(rows, seen.ID))
	if err != nil {
		return err
	}
	return s.show(w, r, workbench.Changes(rows, seen, current))
}

func (s *server) ruleMenu(w http.ResponseWriter, r *http.Request) error {
	b, err := s.newWorkbenchLoader(r)
	if err != nil {
		return err
	}
	scanID, filter := b.source()
	page, err := s.Review.List(r.Context(), b.Actor, scanID, review.Query{Filter: filter, Limit: 1, Counts: []facet.Name{facet.Rule}})
	if err != nil {
		return err
	}
	return s.showMenu(w, r, b, "Rules", workbench.RuleMenu(b.Place, page.Counts[facet.Rule]))
}

func (s *server) othersMenu(w http.ResponseWriter, r *http.Request) error {
	b, err := s.newWorkbenchLoader(r)
	if err != nil {
		return err
	}
	others, err := s.Scans.List(r.Context(), b.Actor, b.Scan.Project, scan.Listing{Limit: othersListed})
	if err != nil {
		return err
	}
	return s.showMenu(w, r, b, "Compare", workbench.OthersMenu(b.Place, others))
}

func (s *server) undoMenu(w http.ResponseWriter, r *http.Request) error {
	b, err := s.newWorkbenchLoader(r)
	if err != nil {
		return err
	}
	recent, err := s.Review.Recent(r.Context(), b.Actor, b.Scan.ID)
	if err != nil {
		return err
	}
	return s.showMenu(w, r, b, "Undo", workbench.UndoMenu(b.Place, recent))
}

func (s *server) showMenu(w http.ResponseWriter, r *http.Request, b *workbenchLoader, title string, lines templ.Component) error {
	if fromHTMX(r) {
		return s.show(w, r, lines)
	}
	return s.show(w, r, workbench.MenuPage(b.Head, title, lines))
}

func (s *server) findingLink(w http.ResponseWriter, r *http.Request) error {
	detail, err := s.Review.Get(r.Context(), actorOf(r), pathID(r))
	if err != nil {
		return err
	}
	return redirect(w, r, workbench.Opening(detail.Finding).URL())
}

// findingAlone reads the finding that the route names, with its scan.
func (s *server) findingAlone(r *http.Request) (*workbench.View, error) {
	scanID, _ := finding.Split(pathID(r))
	detail, err := s.Review.Get(r.Context(), actorOf(r), pathID(r))
	if err != nil {
		return nil, err
	}
	head, err := s.scanHead(r, scanID)
	return &workbench.View{Head: head, Place: workbench.Start(scanID), Open: &workbench.Open{Detail: detail}}, err
}

func (s *server) wholeFinding(w http.ResponseWriter, r *http.Request) error {
	b, err := s.findingAlone(r)
	if err != nil {
		return err
	}
	return s.show(w, r, workbench.WholeFinding(b))
}
