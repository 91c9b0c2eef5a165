package identity

import (
	"path"
	"regexp"
	"slices"

	"vaglio/internal/model/finding"
)

// passes pairs the candidates of one earlier scan with those of the current one.
type passes struct {
	before, after           []*candidate
	pathsBefore, pathsAfter map[string]bool
	pair                    func(before, after *candidate)
	// renamedTo and renamedFrom hold the files that are known to be one under two names.
	renamedTo, renamedFrom map[string]string
}

// signature is what must be equal for candidates to be compared in one pass.
type signature struct {
	fingerprint   finding.Fingerprint
	rule, content uint64
	place         string
}

// signer returns a candidate's signature, or false to leave it out of the pass.
type signer func(c *candidate, isEarlier bool) (signature, bool)

func (p *passes) run() {
	for _, c := range p.after {
		c.addedTwin = false
	}
	p.each(sameFingerprint, p.pairTwins)
	p.each(sameFingerprintBeforeStatements, p.pairTwins)
	p.each(sameContentInFile, p.pairAlike)
	p.each(sameStatementInFile, p.pairAlike)
	p.each(samePlace, p.pairIfOneShowsLess)
	p.each(maskedInFile, p.pairAlike)

	p.renamedTo, p.renamedFrom = map[string]string{}, map[string]string{}
	for _, resemblance := range []func(string) string{withoutVersions, folderAndName, path.Base} {
		p.each(p.movedWith(resemblance), p.pairMoved)
		p.each(p.inRenamedFile, p.pairAlike)
	}
	for _, resemblance := range []func(string) string{path.Dir, func(string) string { return "" }} {
		p.each(p.renamedWith(resemblance), p.pairMoved)
		p.each(p.inRenamedFile, p.pairAlike)
	}
	p.each(p.sameStatementInRenamedFile, p.pairAlike)
}

// each groups the unpaired candidates by signature, and hands over the groups that have some on both sides.
func (p *passes) each(sign signer, compare func(before, after []*candidate)) {
	type group struct{ before, after []*candidate }
	groups := map[signature]*group{}
	for _, c := range p.before {
		if key, ok := sign(c, true); ok && !c.paired {
			if groups[key] == nil {
				groups[key] = &group{}
			}
			groups[key].before = append(groups[key].before, c)
		}
	}
	var shared []*group
	for _, c := range p.after {
		if key, ok := sign(c, false); ok && !c.paired && !c.addedTwin && groups[key] != nil {
			if len(groups[key].after) == 0 {
				shared = append(shared, groups[key])
			}
			groups[key].after = append(groups[key].after, c)
		}
	}
	for _, g := range shared {
		compare(g.before, g.after)
	}
}

func (p *passes) join(before, after *candidate) {
	before.paired, after.paired = true, true
	p.pair(before, after)
}

func sameFingerprint(c *candidate, _ bool) (signature, bool) {
	key := signature{fingerprint: c.fingerprint}
	if c.startsEarlier {
		key.content = c.statement
	}
	return key, c.kind != withoutCode && c.kind != maskedSecret
}

// sameFingerprintBeforeStatements is for an earlier scan that did not record statements, of which only the fingerprint is known.
func sameFingerprintBeforeStatements(c *candidate, isEarlier bool) (signature, bool) {
	if isEarlier {
		return signature{fingerprint: c.fingerprint}, c.kind == withCode && !c.hasLineHash
	}
	return signature{fingerprint: c.fingerprint}, c.startsEarlier
}

// sameStatementInFile finds code that was wrapped anew, so that the finding's own line holds another part of it.
func sameStatementInFile(c *candidate, _ bool) (signature, bool) {
	return signature{rule: c.rule, content: c.statement, place: c.path}, c.statement != 0
}

func (p *passes) sameStatementInRenamedFile(c *candidate, isEarlier bool) (signature, bool) {
	key, _ := p.inRenamedFile(c, isEarlier)
	key.content = c.statement
	return key, c.statement != 0 && p.renamedTo[key.place] != ""
}

// sameContentInFile finds reformatted code, and findings whose fingerprint changed with the instance key.
func sameContentInFile(c *candidate, _ bool) (signature, bool) {
	return signature{rule: c.rule, content: c.content, place: c.path}, c.content != 0
}

func samePlace(c *candidate, _ bool) (signature, bool) {
	return signature{rule: c.rule, content: c.message + uint64(c.line), place: c.path}, c.line > 0
}

// pairIfOneShowsLess bridges a change in what a pipeline sends, such as reports that begin to include code.
func (p *passes) pairIfOneShowsLess(before, after []*candidate) {
	if len(before) != 1 || len(after) != 1 {
		return
	}
	a, b := before[0], after[0]
	oneLacksCode := a.kind == withoutCode && b.kind == withCode || a.kind == withCode && b.kind == withoutCode
	oneLacksHash := a.kind == withoutCode && b.kind == withoutCode && a.hasLineHash != b.hasLineHash
	if oneLacksCode || oneLacksHash || b.kind == maskedSecret {
		p.join(a, b)
	}
}

// maskedInFile lets the alert of a masked secret follow it to another line.
func maskedInFile(c *candidate, _ bool) (signature, bool) {
	return signature{rule: c.rule, place: c.path}, c.kind == maskedSecret
}

// changedFile reports whether the candidate's file has findings on its own side only. Code that
// moves between two files that both remain is not followed: it may well be other code.
func (p *passes) changedFile(c *candidate, isEarlier bool) bool {
	if isEarlier {
		return !p.pathsAfter[c.path] && p.renamedTo[c.path] == ""
	}
	return !p.pathsBefore[c.path] && p.renamedFrom[c.path] == ""
}

// movedWith finds equal content in files whose names resemble each other.
func (p *passes) movedWith(resemblance func(string) string) signer {
	return func(c *candidate, isEarlier bool) (signature, bool) {
		if c.content == 0 || !p.changedFile(c, isEarlier) {
			return signature{}, false
		}
		return signature{rule: c.rule, content: c.content, place: resemblance(c.path)}, true
	}
}

// renamedWith is for files whose names say nothing, so the lines around the finding must be equal too, and a message is not enough.
func (p *passes) renamedWith(resemblance func(string) string) signer {
	return func(c *candidate, isEarlier bool) (signature, bool) {
		key, ok := p.movedWith(resemblance)(c, isEarlier)
		key.content += c.context
		return key, ok && (c.kind != withoutCode || c.hasLineHash)
	}
}

// pairMoved records a rename if the group has one file on each side, and neither is part of another rename.
func (p *passes) pairMoved(before, after []*candidate) {
	from, to := before[0].path, after[0].path
	if slices.ContainsFunc(before, func(c *candidate) bool { return c.path != from }) || slices.ContainsFunc(after, func(c *candidate) bool { return c.path != to }) {
		return
	}
	if from != "" && to != "" && p.renamedTo[from] == "" && p.renamedFrom[to] == "" {
		p.renamedTo[from], p.renamedFrom[to] = to, from
	}
}

func (p *passes) inRenamedFile(c *candidate, isEarlier bool) (signature, bool) {
	oldName := c.path
	if !isEarlier {
		oldName = p.renamedFrom[c.path]
	}
	return signature{rule: c.rule, content: c.content, place: oldName}, p.renamedTo[oldName] != "" && (c.content != 0 || c.kind == maskedSecret)
}

var version = regexp.MustCompile(`\d+(\.\d+)*`)

func withoutVersions(name string) string { return version.ReplaceAllString(name, "0") }

func folderAndName(name string) string { return path.Join(path.Base(path.Dir(name)), path.Base(name)) }
