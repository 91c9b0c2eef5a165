package report

import (
	"cmp"
	"strings"
)

// sarifTarget is what a run says that it looked at.
type sarifTarget struct{ category, image string }

func (t *sarifTarget) name() string { return cmp.Or(t.category, t.image) }

func (t *sarifTarget) readAutomation(d *document) error {
	var details optional[struct {
		ID word `json:"id"`
	}]
	err := d.decode(&details)
	t.category = sarifCategory(string(details.value.ID))
	return err
}

// readProperties finds the image that Trivy names, and passes every other property to other.
func (t *sarifTarget) readProperties(d *document, other func(key string) error) error {
	if d.peek() != '{' {
		return nil
	}
	var name word
	var tags words
	err := d.object(func(key string) error {
		switch key {
		case "imageName":
			return d.decode(&name)
		case "repoTags":
			return d.decode(&tags)
		}
		return other(key)
	})
	if name != "" {
		t.image = imageTarget(string(name), tags.strings()...)
	}
	return err
}

// imageInGrypeMessage finds the image in a result's message, the only place where Grype's SARIF has it.
func imageInGrypeMessage(message string) string {
	_, rest, _ := strings.Cut(message, " was found in image ")
	if name, _, found := strings.Cut(rest, " at: "); found {
		return imageTarget(name)
	}
	return ""
}
