// Package views turns data into HTML. Layout frames a page, and the components in
// badges.templ, components.templ and fields.templ are shared by all pages.
package views

import "context"

// Visitor is what the page layout needs to know about the user and the request.
type Visitor struct {
	// Name is empty for someone who has not signed in.
	Name  string
	Admin bool
	// Theme is light, dark, or empty for the system's.
	Theme string
	// Address is the page's path and query, to come back to.
	Address string
	// Posted is true when the page answers a form, under the form's address.
	Posted bool
	// FormKey is random, and new for each page.
	FormKey string
	// TakeNotice returns the flash message of the previous request, and clears it.
	TakeNotice func() string
}

type visitorKey struct{}

// WithVisitor returns the context in which to render pages for that visitor.
func WithVisitor(ctx context.Context, visitor Visitor) context.Context {
	return context.WithValue(ctx, visitorKey{}, visitor)
}

func visitorOf(ctx context.Context) Visitor {
	visitor, _ := ctx.Value(visitorKey{}).(Visitor)
	return visitor
}

// Width says how much of the window a page takes.
type Width string

// The widths. A page with none is Contained.
const (
	Contained Width = "contained"
	Narrow    Width = "narrow"
	// Full has no padding: the page lays itself out below the top bar, whose height is --topbar.
	Full Width = "full"
)

// Frame describes a page to Layout.
type Frame struct {
	Title string
	// Crumbs lead from the project, or the area, to this page.
	Crumbs []Link
	Width  Width
}

// Link is a breadcrumb or a tab. Without a URL it is plain text.
type Link struct{ Label, URL, Icon string }

// Tone is the colour of a badge or a notice.
type Tone string

// The tones.
const (
	Neutral Tone = "neutral"
	Active  Tone = "active"
	Good    Tone = "good"
	Warn    Tone = "warn"
	Bad     Tone = "bad"
)

var toneIcons = map[Tone]string{Neutral: "info", Active: "info", Good: "pass", Warn: "alert", Bad: "alert"}

// htmx may not evaluate text, add styles or keep pages in the browser's storage.
const htmxConfig = `{"allowEval":false,"allowScriptTags":false,"includeIndicatorStyles":false,` +
	`"attributesToSettle":["class"],` + // Copying a style attribute, as a browser extension may leave one, violates the CSP.
	`"historyCacheSize":0,"refreshOnHistoryMiss":true,"historyRestoreAsHxRequest":false,"scrollIntoViewOnBoost":false,` +
	`"responseHandling":[{"code":"204","swap":false},{"code":"2..|409|422","swap":true},{"code":"...","swap":false,"error":true}]}`
