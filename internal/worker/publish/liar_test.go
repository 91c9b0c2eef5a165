package publish_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/protocol"
)

// lie changes one thing in a result. Whatever is derived from that thing is derived again, so that only one check can object.
type lie struct {
	records  func(*records)
	contents func(pages [][]byte)
	manifest func(*protocol.Manifest)
	// served changes what is already signed.
	served func(*forgery)
}

type records struct {
	rules    []finding.Rule
	findings []finding.Finding
	sbom     []byte
}

// forgery is a result as the liar serves it: a page of rules, and then findings in threes.
type forgery struct {
	protocol.Offer
	id       protocol.Identity
	pages    []protocol.Page
	contents [][]byte
	sbom     []byte
}

// liar stands in front of the real scanner for one run.
type liar struct {
	lie
	mutex  sync.Mutex
	honest protocol.Identity
	forged *forgery
	// dropped lists the acknowledgements and discards that named exactly the forged result.
	dropped []string
}

func (l *liar) intercept(call string, w http.ResponseWriter, r *http.Request, scanner http.Handler) {
	if call == "status" {
		reply := httptest.NewRecorder()
		scanner.ServeHTTP(reply, r)
		var status protocol.Status
		if json.Unmarshal(reply.Body.Bytes(), &status) != nil || status.State != protocol.Sealed {
			relay(w, reply)
			return
		}
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.honest = status.Identity
		l.forged = l.forge(l.fetch(scanner))
		status.Identity = l.forged.id
		_ = json.MarshalWrite(w, status)
		return
	}
	l.mutex.Lock()
	f, query := l.forged, r.URL.Query()
	if f != nil && (call == "acknowledge" || call == "discard") && query.Get("request") == f.id.Request && query.Get("result") == f.id.Result {
		query.Set("result", l.honest.Result)
		l.dropped, r.URL.RawQuery = append(l.dropped, call), query.Encode()
	}
	l.mutex.Unlock()
	switch call {
	case "manifest":
		_ = json.MarshalWrite(w, f.Offer)
	case "page":
		n, _ := strconv.Atoi(query.Get("cursor"))
		if header, _ := json.Marshal(f.pages[n]); f.pages[n] != (protocol.Page{}) {
			w.Header().Set(protocol.PageHeader, string(header))
		}
		_, _ = w.Write(f.contents[n])
	case "sbom":
		_, _ = w.Write(f.sbom)
	default:
		scanner.ServeHTTP(w, r)
	}
}

// fetch ignores errors, which show as a failure of the case that tells no lie.
func (l *liar) fetch(scanner http.Handler) (offer protocol.Offer, all records) {
	get := func(resource, cursor string) *httptest.ResponseRecorder {
		reply, query := httptest.NewRecorder(), url.Values{"request": {l.honest.Request}, "result": {l.honest.Result}, "cursor": {cursor}}
		scanner.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, fmt.Sprintf("/v1/runs/%s/%s?%s", l.honest.Run, resource, query.Encode()), nil))
		return reply
	}
	_ = json.Unmarshal(get("manifest", "").Body.Bytes(), &offer)
	stream := ""
	for cursor := offer.Cursor; cursor != ""; {
		var page protocol.Page
		reply := get("page", cursor)
		_ = json.Unmarshal([]byte(reply.Header().Get(protocol.PageHeader)), &page)
		stream, cursor = stream+reply.Body.String(), page.Next
	}
	decoder := finding.NewDecoder(stream)
	all = records{make([]finding.Rule, offer.Manifest.Rules), make([]finding.Finding, offer.Manifest.Findings), get("sbom", "").Body.Bytes()}
	for i := range all.rules {
		_ = decoder.Rule(&all.rules[i])
	}
	for i := range all.findings {
		_ = decoder.Finding(&all.findings[i])
	}
	return offer, all
}

func apply[T any](change func(T), to T) {
	if change != nil {
		change(to)
	}
}

func (l *liar) forge(offer protocol.Offer, all records) *forgery {
	apply(l.records, &all)
	f := &forgery{Offer: offer, id: l.honest, sbom: all.sbom, contents: [][]byte{nil}, pages: []protocol.Page{{Count: len(all.rules)}}}
	for _, rule := range all.rules {
		f.contents[0] = rule.Append(f.contents[0])
	}
	for three := range slices.Chunk(all.findings, 3) {
		var content []byte
		for _, one := range three {
			content = one.Append(content)
		}
		f.contents, f.pages = append(f.contents, content), append(f.pages, protocol.Page{Count: len(three)})
	}
	apply(l.contents, f.contents)

	m, stream, first := &f.Manifest, protocol.NewStream(), 0
	f.Cursor, m.Pages, m.Bytes = "0", len(f.pages), 0
	for n, content := range f.contents {
		page := &f.pages[n]
		page.Cursor, page.First, page.Bytes, page.Digest = strconv.Itoa(n), first, len(content), protocol.Digest(content)
		if n+1 < len(f.pages) {
			page.Next = strconv.Itoa(n + 1)
		}
		stream.Add(page.Digest)
		first, m.Bytes = first+page.Count, m.Bytes+int64(len(content))
	}
	m.StreamDigest, m.Artifacts[0].Size, m.Artifacts[0].Digest = stream.Digest(), int64(len(f.sbom)), protocol.Digest(f.sbom)
	apply(l.manifest, m)
	m.Digest = m.Sum()
	f.id.Result = m.Digest
	for n := range f.pages {
		f.pages[n].Identity = f.id
	}
	apply(l.served, f)
	return f
}
