package report

// cycloneDXSubject is the component that a document describes.
type cycloneDXSubject struct {
	kind, group, name word
	imageTags         []string
}

// read takes one key at a time, since the subject may hold all other components.
func (s *cycloneDXSubject) read(d *document) error {
	fields := map[string]*word{"type": &s.kind, "group": &s.group, "name": &s.name}
	return d.object(func(key string) error {
		if field := fields[key]; field != nil {
			return d.decode(field)
		}
		if key != "properties" || d.peek() != '[' {
			return nil
		}
		return entries(d, func(property *optional[struct {
			Name  word `json:"name"`
			Value word `json:"value"`
		}]) error {
			if property.value.Name == "aquasecurity:trivy:RepoTag" && len(s.imageTags) < maxListed {
				s.imageTags = append(s.imageTags, string(property.value.Value))
			}
			return nil
		})
	})
}

func (s *cycloneDXSubject) target() string {
	if s.kind == "container" {
		return imageTarget(string(s.name), s.imageTags...)
	}
	return sbomTarget(joinTexts("/", string(s.group), string(s.name)))
}
