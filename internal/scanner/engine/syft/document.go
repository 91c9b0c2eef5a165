package syft

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	cyclonedx "github.com/CycloneDX/cyclonedx-go"
	"github.com/anchore/syft/syft/artifact"
	"github.com/anchore/syft/syft/pkg"

	"vaglio/internal/scanner/engine/task"
)

// newDocument makes one component of each package and version, however many files declare it.
func newDocument(found *inventory) *cyclonedx.BOM {
	references := map[artifact.ID]string{}
	copies := map[string][]*pkg.Package{}
	for i := range found.packages {
		if p := &found.packages[i]; p.Name != "" {
			reference := cmp.Or(p.PURL, fmt.Sprintf("%s:%s@%s", p.Type, p.Name, p.Version))
			references[p.ID()], copies[reference] = reference, append(copies[reference], p)
		}
	}
	needs := map[string][]string{}
	for _, r := range found.relationships {
		dependency, dependant := references[r.From.ID()], references[r.To.ID()]
		if r.Type == artifact.DependencyOfRelationship && dependency != "" && dependant != "" && dependency != dependant {
			needs[dependant] = append(needs[dependant], dependency)
		}
	}

	components, graph := []cyclonedx.Component{}, []cyclonedx.Dependency{}
	for _, reference := range slices.Sorted(maps.Keys(copies)) {
		components = append(components, found.newComponent(reference, copies[reference]))
		if len(needs[reference]) > 0 {
			graph = append(graph, cyclonedx.Dependency{Ref: reference, Dependencies: new(sortedSet(needs[reference]))})
		}
	}
	return &cyclonedx.BOM{
		BOMFormat: cyclonedx.BOMFormat, SpecVersion: cyclonedx.SpecVersion1_6, Version: 1,
		Metadata: &cyclonedx.Metadata{
			Timestamp: time.Now().UTC().Format(time.RFC3339),
			Tools: &cyclonedx.ToolsChoice{Components: &[]cyclonedx.Component{
				{Type: cyclonedx.ComponentTypeApplication, Name: "vaglio"},
				{Type: cyclonedx.ComponentTypeLibrary, Name: "syft", Version: task.ModuleVersion(task.SyftModule)},
			}},
		},
		Components: &components, Dependencies: &graph,
	}
}

func (found *inventory) newComponent(reference string, copies []*pkg.Package) cyclonedx.Component {
	first := copies[0]
	component := cyclonedx.Component{BOMRef: reference, Type: cyclonedx.ComponentTypeLibrary, Name: first.Name, Version: first.Version, PackageURL: first.PURL}
	if archive, ok := first.Metadata.(pkg.JavaArchive); ok && archive.PomProperties != nil {
		component.Group = archive.PomProperties.GroupID
	}
	var paths []string
	// licences maps each one to whether it is an SPDX expression.
	licences := map[string]bool{}
	for _, p := range copies {
		paths = append(paths, declaredIn(p)...)
		for _, licence := range p.Licenses.ToSlice() {
			licences[cmp.Or(licence.SPDXExpression, licence.Value)] = licence.SPDXExpression != ""
		}
	}
	properties := []cyclonedx.Property{{Name: "syft:package:type", Value: string(first.Type)}}
	for i, name := range sortedSet(paths) {
		properties = append(properties, cyclonedx.Property{Name: fmt.Sprintf("syft:location:%d:path", i), Value: "/" + name})
		for _, property := range found.placeOf(copies, name).Properties(i) {
			properties = append(properties, cyclonedx.Property{Name: property[0], Value: property[1]})
		}
	}
	component.Properties, component.Licenses = &properties, licenceChoices(licences)
	return component
}

// declaredIn leaves out files that only added detail, such as a licence.
func declaredIn(p *pkg.Package) []string {
	var names []string
	for _, location := range p.Locations.ToSlice() {
		if location.Annotations[pkg.EvidenceAnnotationKey] != pkg.SupportingEvidenceAnnotation {
			names = append(names, nameOf(location))
		}
	}
	return names
}

// licenceChoices gives a lone SPDX expression as one, and all else by name: CycloneDX allows no mixture.
func licenceChoices(licences map[string]bool) *cyclonedx.Licenses {
	var choices cyclonedx.Licenses
	for _, text := range slices.Sorted(maps.Keys(licences)) {
		switch {
		case text == "" || strings.HasPrefix(text, "sha256:"):
			// Syft stands a digest in for a licence text that it did not identify.
		case licences[text] && len(licences) == 1:
			choices = append(choices, cyclonedx.LicenseChoice{Expression: text})
		default:
			choices = append(choices, cyclonedx.LicenseChoice{License: &cyclonedx.License{Name: text}})
		}
	}
	if len(choices) == 0 {
		return nil
	}
	return &choices
}

func sortedSet(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}

func write(name string, document *cyclonedx.BOM) error {
	content, err := json.Marshal(document)
	if err != nil {
		return err
	}
	return os.WriteFile(name, content, 0o600)
}
