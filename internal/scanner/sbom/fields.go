package sbom

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"slices"
	"strings"
)

const unnamed = "unnamed"

// component makes each of the component's own fields clean and valid.
func (s *scrubber) component(c *component) {
	before := c.identity()
	for _, field := range [...]*text{&c.Supplier.Name, &c.Author, &c.Publisher, &c.Group, &c.Name, &c.Version, &c.Description, &c.Copyright, &c.CPE} {
		*field = s.text(*field)
	}
	c.PURL = s.purl(c.PURL)
	c.Name = cmp.Or(c.Name, c.PURL, unnamed)
	c.Type = cmp.Or(componentTypes.find(c.Type), "library")
	c.Scope = scopes.find(c.Scope)
	c.Hashes = keep(c.Hashes, s.hash)
	c.Licences, c.Evidence.Licences = s.licences(c.Licences), s.licences(c.Evidence.Licences)
	c.References = keep(c.References, s.reference)
	c.Properties = keep(c.Properties, s.property)
	if before.PURL != "" && before != c.identity() {
		c.original = new(before)
	}

	occurrences := c.Evidence.Occurrences
	c.Evidence.Occurrences = nil
	for _, o := range occurrences {
		c.addPath(s.location(o.Location, false))
	}
}

// keep cleans the entries in place and returns those worth keeping, or nil.
func keep[T comparable](entries list[T], clean func(T) (T, bool)) list[T] {
	kept := entries[:0]
	for _, entry := range entries {
		if cleaned, ok := clean(entry); ok {
			kept = append(kept, cleaned)
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return kept
}

func (s *scrubber) hash(h hash) (hash, bool) {
	digest, err := hex.DecodeString(string(h.Content))
	if err != nil {
		// Some tools copy a lock file's digest in base64, which the schema does not allow.
		digest, err = base64.StdEncoding.DecodeString(string(h.Content))
	}
	clean := hash{hashAlgorithms.find(h.Algorithm), text(hex.EncodeToString(digest))}
	return clean, err == nil && clean.Algorithm != "" && slices.Contains([]int{16, 20, 32, 48, 64}, len(digest)) &&
		s.text(h.Content) == h.Content && (clean.Content == h.Content || s.text(clean.Content) == clean.Content)
}

// licences returns what the schema allows: one expression, or any number of ids and names.
func (s *scrubber) licences(choices list[licenceChoice]) list[licenceChoice] {
	return keep(choices, func(c licenceChoice) (licenceChoice, bool) {
		l := licence{URL: s.link(c.Licence.URL)}
		name := cmp.Or(s.text(cmp.Or(c.Expression, c.Licence.ID, c.Licence.Name)), l.URL)
		if c.Expression != "" && len(choices) == 1 {
			return licenceChoice{Expression: name}, name != ""
		}
		if l.ID = licenceIDs.find(name); l.ID == "" {
			l.Name = name
		}
		return licenceChoice{Licence: l}, name != ""
	})
}

func (s *scrubber) reference(r *reference) (*reference, bool) {
	*r = reference{cmp.Or(referenceTypes.find(r.Type), "other"), s.link(r.URL), keep(r.Hashes, s.hash)}
	return r, r.URL != ""
}

// link returns a remote address without its user, query and secrets, or nothing.
func (s *scrubber) link(raw text) text {
	address := strings.TrimSpace(string(raw))
	if rest, ok := strings.CutPrefix(address, "git@"); ok {
		address = "ssh://" + strings.Replace(rest, ":", "/", 1)
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || strings.HasSuffix(u.Scheme, "file") {
		return ""
	}
	u.User, u.RawQuery, u.ForceQuery = nil, "", false
	link := text(bracketEscaper.Replace(u.String()))
	if s.text(link) != link || strings.ContainsFunc(u.Host, isOddInHost) {
		return ""
	}
	return link
}

var bracketEscaper = strings.NewReplacer("[", "%5B", "]", "%5D")

func isOddInHost(r rune) bool {
	return !isWordByte(byte(min(r, 127))) && !strings.ContainsRune(".-:", r)
}

// property keeps the facts that SBOM tools record about a package. Anything else could be anything.
func (s *scrubber) property(p property) (property, bool) {
	name := string(p.Name)
	fromTool := slices.ContainsFunc(propertyNamespaces, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	if !fromTool || isSensitive(name) || s.text(p.Name) != p.Name {
		return p, false
	}
	if p.isLocation() {
		p.Value = s.location(p.Value, strings.HasPrefix(name, "syft:"))
	} else {
		p.Value = s.text(p.Value)
	}
	return p, p.Value != ""
}

func (p property) isLocation() bool {
	name := string(p.Name)
	return name == "aquasecurity:trivy:FilePath" || strings.HasPrefix(name, "syft:location:") && strings.HasSuffix(name, ":path")
}

// isSensitive reports whether a property's name suggests credentials or a build's surroundings.
func isSensitive(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(sensitiveWords, func(word string) bool { return strings.Contains(name, word) })
}

// purl keeps those qualifiers of a package URL that identify the package and are clean.
func (s *scrubber) purl(raw text) text { return settle(raw, s.purlOnce) }

func (s *scrubber) purlOnce(raw string) string {
	if s.reported != nil {
		// A secret that holds ? or & must go before it is split.
		raw = s.reported(raw)
	}
	rest, subpath, hasSubpath := strings.Cut(raw, "#")
	purl, qualifiers, _ := strings.Cut(rest, "?")
	separator := "?"
	for qualifier := range strings.SplitSeq(qualifiers, "&") {
		name, value, _ := strings.Cut(qualifier, "=")
		decoded := unescape(value)
		if purlQualifiers.find(text(name)) == "" || s.text(text(decoded)) != text(decoded) {
			continue
		}
		if !strings.Contains(decoded, "?") && len(purl)+len(qualifier) < maxText {
			purl, separator = purl+separator+qualifier, "&"
		}
	}
	if hasSubpath {
		purl += "#" + subpath
	}
	return s.once(purl)
}
