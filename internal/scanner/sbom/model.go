package sbom

import "github.com/go-json-experiment/json/jsontext"

// These types are the allow-list: a field that they do not name is never read, so never published.

type bom struct {
	Format       text             `json:"bomFormat"`
	SpecVersion  text             `json:"specVersion"`
	Version      revision         `json:"version"`
	Metadata     metadata         `json:"metadata,omitzero"`
	Components   list[*component] `json:"components"`
	Services     list[*service]   `json:"services,omitempty"`
	Dependencies list[dependency] `json:"dependencies,omitempty"`
}

type metadata struct {
	Timestamp text       `json:"timestamp,omitzero"`
	Tools     tools      `json:"tools,omitzero"`
	Subject   *component `json:"component,omitzero"`
}

type tools struct {
	Components list[tool] `json:"components,omitempty"`
}

type tool struct {
	Type    text `json:"type"`
	Name    text `json:"name"`
	Version text `json:"version,omitzero"`
}

type component struct {
	Ref         text                `json:"bom-ref,omitzero"`
	Type        text                `json:"type"`
	Supplier    party               `json:"supplier,omitzero"`
	Author      text                `json:"author,omitzero"`
	Publisher   text                `json:"publisher,omitzero"`
	Group       text                `json:"group,omitzero"`
	Name        text                `json:"name"`
	Version     text                `json:"version,omitzero"`
	Description text                `json:"description,omitzero"`
	Scope       text                `json:"scope,omitzero"`
	Hashes      list[hash]          `json:"hashes,omitzero"`
	Licences    list[licenceChoice] `json:"licenses,omitzero"`
	Copyright   text                `json:"copyright,omitzero"`
	CPE         text                `json:"cpe,omitzero"`
	PURL        text                `json:"purl,omitzero"`
	References  list[*reference]    `json:"externalReferences,omitzero"`
	Properties  list[property]      `json:"properties,omitzero"`
	Evidence    evidence            `json:"evidence,omitzero"`
	Components  list[*component]    `json:"components,omitzero"`

	// original is unexported, so it is neither read from a document nor written to one.
	original *Original
	// places is set by locate.
	places map[string]Place
}

type party struct {
	Name text `json:"name"`
}

type service struct {
	Ref      text           `json:"bom-ref,omitzero"`
	Name     text           `json:"name"`
	Version  text           `json:"version,omitzero"`
	Services list[*service] `json:"services,omitzero"`
}

type hash struct {
	Algorithm text `json:"alg"`
	Content   text `json:"content"`
}

type licenceChoice struct {
	Licence    licence `json:"license,omitzero"`
	Expression text    `json:"expression,omitzero"`
}

type licence struct {
	ID   text `json:"id,omitzero"`
	Name text `json:"name,omitzero"`
	URL  text `json:"url,omitzero"`
}

type reference struct {
	Type   text       `json:"type"`
	URL    text       `json:"url"`
	Hashes list[hash] `json:"hashes,omitzero"`
}

type property struct {
	Name  text `json:"name"`
	Value text `json:"value"`
}

type evidence struct {
	Occurrences list[occurrence]    `json:"occurrences,omitzero"`
	Licences    list[licenceChoice] `json:"licenses,omitzero"`
}

type occurrence struct {
	Location text `json:"location"`
}

type dependency struct {
	Ref       text        `json:"ref"`
	DependsOn *list[text] `json:"dependsOn,omitzero"`
}

// revision is the document's own version. A sanitised document is a new one, so it is always 1.
type revision struct{}

func (revision) MarshalJSONTo(enc *jsontext.Encoder) error      { return enc.WriteToken(jsontext.Int(1)) }
func (*revision) UnmarshalJSONFrom(dec *jsontext.Decoder) error { return dec.SkipValue() }

// eachComponent visits the components and all those nested in them, parents first.
func eachComponent(components []*component, visit func(*component)) {
	for _, c := range components {
		visit(c)
		eachComponent(c.Components, visit)
	}
}
