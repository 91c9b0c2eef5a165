package sbom

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
)

// Subject is what a scan looked at. The scanner is not told, so the worker adds it.
type Subject struct{ Project, Commit, Release string }

// labelled is a sanitised document with its lists left as they are.
type labelled struct {
	Format      string `json:"bomFormat"`
	SpecVersion string `json:"specVersion"`
	Serial      string `json:"serialNumber"`
	Version     int    `json:"version"`
	Metadata    struct {
		Subject    jsontext.Value `json:"component"`
		Properties []property     `json:"properties"`
		Rest       jsontext.Value `json:",embed"`
	} `json:"metadata"`
	Rest jsontext.Value `json:",embed"`
}

// Label says in a sanitised document what it describes, and gives it a serial number that follows from its content.
// A subject that the document names already, such as an image, stays.
// The document is returned in two pieces. The head has the label, so the body is the same wherever the packages are.
func Label(data []byte, subject Subject) (head, body []byte, err error) {
	var doc labelled
	if err := json.Unmarshal(data, &doc); err != nil {
		return nil, nil, fmt.Errorf("labelling the SBOM: %w", err)
	}
	serial := uuid.NewSHA1(uuid.NewSHA1(uuid.Nil, fmt.Appendf(nil, "%q", subject)), data)
	doc.Serial, doc.Version = serial.URN(), 1
	doc.Metadata.Properties = slices.DeleteFunc([]property{
		{"vaglio:project", text(subject.Project)}, {"vaglio:commit", text(subject.Commit)}, {"vaglio:release", text(subject.Release)},
	}, func(p property) bool { return p.Value == "" })
	if doc.Metadata.Subject == nil {
		project := component{Ref: text(serial.String()), Type: "application", Name: text(subject.Project), Version: text(cmp.Or(subject.Release, subject.Commit))}
		if doc.Metadata.Subject, err = json.Marshal(&project); err != nil {
			return nil, nil, err
		}
	}
	whole, err := json.Marshal(&doc)
	if err != nil {
		return nil, nil, err
	}
	doc.Rest = nil
	if head, err = json.Marshal(&doc); err != nil {
		return nil, nil, err
	}
	split := len(head) - len("}")
	return whole[:split], whole[split:], nil
}
