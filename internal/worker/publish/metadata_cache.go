package publish

import (
	"github.com/go-json-experiment/json"

	"vaglio/internal/model/finding"
)

const metadataCacheSize = 256

// metadataCache remembers the JSON of recent metadata, because most findings of a rule have the same.
// Encoding each finding's anew makes 100,000 findings take 6 to 13% longer from upload to verdict.
type metadataCache struct {
	// json is keyed by the metadata's binary encoding, which is much quicker to make.
	json map[string]string
	key  []byte
}

func (c *metadataCache) encode(m *finding.Metadata) (string, error) {
	c.key = m.Append(c.key[:0])
	if known, ok := c.json[string(c.key)]; ok {
		return known, nil
	}
	encoded, err := json.Marshal(*m)
	if err != nil {
		return "", err
	}
	if len(c.json) == metadataCacheSize {
		clear(c.json)
	}
	text := string(encoded)
	c.json[string(c.key)] = text
	return text, nil
}
