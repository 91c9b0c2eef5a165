package report

import "cmp"

// sarifComponent is a tool's driver or one of its extensions.
type sarifComponent struct {
	name, guid, version string
	messages            map[string]sarifText
	// listed holds rules that came before the tool's name, which gives them their meaning.
	listed *held
	rules  []sarifRule
	// byID finds a rule by its id or GUID.
	byID map[string]index
}

func (r *sarifRun) readTool(d *document) error {
	err := d.object(func(key string) error {
		switch key {
		case "driver":
			return r.readComponent(d, &r.driver)
		case "extensions":
			return d.array(func() error {
				r.extensions = append(r.extensions, sarifComponent{})
				return r.readComponent(d, &r.extensions[len(r.extensions)-1])
			})
		}
		return nil
	})
	if err != nil {
		return err
	}
	if r.tool.scanner == "" {
		return d.invalid(`a tool has no "driver" with a "name", as SARIF 2.1.0 requires`)
	}
	r.coverage.Version = r.driver.version
	catchUp := func(c *sarifComponent) error {
		return c.listed.replay(func(d *document) error { return r.readRules(d, c) })
	}
	err = catchUp(&r.driver)
	for i := 0; err == nil && i < len(r.extensions); i++ {
		err = catchUp(&r.extensions[i])
	}
	return err
}

func (r *sarifRun) readComponent(d *document, c *sarifComponent) error {
	var version, semantic word
	err := d.object(func(key string) (err error) {
		switch key {
		case "name":
			if err = d.decode(&c.name); c == &r.driver && !isBlank(c.name) {
				r.tool = toolNamed(c.name)
			}
		case "guid":
			return d.decode(&c.guid)
		case "version":
			return d.decode(&version)
		case "semanticVersion":
			return d.decode(&semantic)
		case "globalMessageStrings":
			return d.decode(&c.messages)
		case "rules":
			// The driver's rules go first, whatever the order of the keys.
			if r.tool.scanner != "" && r.driver.listed == nil {
				return r.readRules(d, c)
			}
			c.listed, err = d.hold()
		}
		return err
	})
	if err != nil {
		return err
	}
	c.version = string(cmp.Or(version, semantic))
	return d.keep(largeRow + len(c.name) + len(c.guid) + len(c.version) + messageBytes(c.messages))
}

func messageBytes(messages map[string]sarifText) (size int) {
	for id, message := range messages {
		size += 64 + len(id) + len(message.Text) + len(message.Markdown)
	}
	return size
}
