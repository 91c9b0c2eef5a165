package sbom

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/fault"
)

// DefaultMaxBytes is the size limit when none is given.
const DefaultMaxBytes = 128 << 20

// Options say what to remove beyond what is always removed.
type Options struct {
	// Redact removes the secrets that the scan reported. It may be nil.
	Redact func(string) string
	// HostPaths are folders that hold the project; paths under them become project-relative.
	HostPaths []string
	// MaxBytes bounds all the input together, and the output.
	MaxBytes int64
}

// Document is a sanitised CycloneDX 1.6 document.
type Document struct {
	JSON []byte
	// Components includes nested ones, but not the document's subject.
	Components []Component
	// Subjects has the subject of each merged document that has one.
	Subjects []Component
}

// Sanitise merges CycloneDX 1.2 to 1.7 documents into one that is valid, bounded and free of
// host paths and credentials. The same input gives the same bytes.
func Sanitise(raws [][]byte, options Options) (Document, error) {
	if len(raws) == 0 {
		return Document{}, fault.SBOMInvalid.New("There is no SBOM to read.")
	}
	reader := decoder{maxBytes: cmp.Or(options.MaxBytes, DefaultMaxBytes)}
	merged := merger{bom: bom{Format: "CycloneDX", SpecVersion: "1.6"}, taken: map[text]bool{}}
	for _, raw := range raws {
		doc, err := reader.decode(raw)
		if err != nil {
			return Document{}, err
		}
		merged.add(doc, newScrubber(options, doc.Metadata.Subject))
	}
	merged.setSubject()
	merged.taken = nil
	out := &boundedBuffer{data: make([]byte, 0, reader.bytes), maxBytes: reader.maxBytes}
	if err := json.MarshalWrite(out, &merged.bom); fault.Is(err, fault.SBOMTooLarge) {
		return Document{}, tooLarge(reader.maxBytes)
	} else if err != nil {
		return Document{}, fault.SBOMInvalid.New("The SBOM's components are nested too deeply.")
	}
	// Verify reads the output under the same limit, and merging may add one subject.
	if again := (decoder{maxBytes: reader.maxBytes}); !again.admits(out.data) || len(raws) > 1 && !reader.admitsComponent() {
		return Document{}, tooLarge(reader.maxBytes)
	}
	return merged.document(out.data), nil
}

// boundedBuffer stops an output that outgrows the limit.
type boundedBuffer struct {
	data     []byte
	maxBytes int64
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if int64(len(b.data)+len(p)) > b.maxBytes {
		return 0, tooLarge(b.maxBytes)
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

// merger gathers sanitised documents into one.
type merger struct {
	bom
	subjects []*component
	// taken holds the bom-refs in use.
	taken   map[text]bool
	renamed int
}

func (m *merger) add(doc *bom, s *scrubber) {
	// A reference means something only within its own document.
	refs := map[text]text{}
	if subject := doc.Metadata.Subject; subject != nil {
		// The subject's parts are packages like any other, and must be examined like them.
		doc.Components, subject.Components = append(doc.Components, subject.Components...), nil
		subject.Ref = m.claim(subject.Ref, refs, s)
		s.component(subject)
		m.subjects = append(m.subjects, subject)
	}
	eachComponent(doc.Components, func(c *component) {
		c.Ref = m.claim(c.Ref, refs, s)
		s.component(c)
	})
	m.cleanServices(doc.Services, refs, s)
	graph := renameGraph(doc.Dependencies, refs)
	inheritLockFiles(doc.Components, graph)

	m.Components = append(m.Components, doc.Components...)
	m.Services = append(m.Services, doc.Services...)
	m.Dependencies = append(m.Dependencies, graph...)
	for _, t := range doc.Metadata.Tools.Components {
		t = tool{Type: "application", Name: cmp.Or(s.text(t.Name), unnamed), Version: s.text(t.Version)}
		if known := &m.Metadata.Tools.Components; len(*known) < maxTools && !slices.Contains(*known, t) {
			*known = append(*known, t)
		}
	}
	if at, err := time.Parse(time.RFC3339, string(doc.Metadata.Timestamp)); err == nil && at.Year() > 0 && at.Year() < 9999 {
		m.Metadata.Timestamp = max(m.Metadata.Timestamp, text(at.UTC().Format(time.RFC3339)))
	}
}

const maxTools = 100

// claim returns a unique, clean bom-ref, the old one where it can, and notes what the old one now means.
func (m *merger) claim(old text, refs map[text]text, s *scrubber) text {
	ref := old
	if s.purl(old) != old {
		ref = ""
	}
	for ref == "" || m.taken[ref] {
		m.renamed++
		ref = text(fmt.Sprintf("ref-%d", m.renamed))
	}
	m.taken[ref] = true
	if old != "" && refs[old] == "" {
		refs[old] = ref
	}
	return ref
}

func (m *merger) cleanServices(services []*service, refs map[text]text, s *scrubber) {
	for _, v := range services {
		v.Ref, v.Name, v.Version = m.claim(v.Ref, refs, s), cmp.Or(s.text(v.Name), unnamed), s.text(v.Version)
		m.cleanServices(v.Services, refs, s)
	}
}

// setSubject nests several subjects under one, since each is the root of its own dependency graph.
func (m *merger) setSubject() {
	switch len(m.subjects) {
	case 0:
	case 1:
		m.Metadata.Subject = m.subjects[0]
	default:
		m.Metadata.Subject = &component{Type: "application", Name: "merged", Components: m.subjects}
	}
}
