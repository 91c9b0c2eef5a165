// Package language tells the programming language of a file from its name.
package language

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// Shell is the language of shell scripts.
const Shell = "Shell"

// extensions lists languages that hold a program's logic. Markup, style sheets and data formats are left out.
var extensions = map[string]string{
	"Apex": ".cls .trigger", "C": ".c", "C#": ".cs .cshtml .razor", "C++": ".cc .cpp .cxx .hpp", "Clojure": ".clj .cljc .cljs",
	"COBOL": ".cbl .cob", "Crystal": ".cr", "Dart": ".dart", "Elixir": ".ex .exs", "Elm": ".elm", "Erlang": ".erl", "F#": ".fs .fsx",
	"Fortran": ".f90 .f95", "Go": ".go", "Groovy": ".groovy", "Haskell": ".hs", "Java": ".java .jsp", "JavaScript": ".js .jsx .mjs .cjs",
	"Julia": ".jl", "Kotlin": ".kt .kts", "Lua": ".lua", "Nim": ".nim", "Objective-C": ".m .mm", "OCaml": ".ml", "Perl": ".pl .pm",
	"PHP": ".php .phtml", "PowerShell": ".ps1 .psm1", "Python": ".py .pyw", "R": ".r", "Ruby": ".rb .erb .rake", "Rust": ".rs",
	"Scala": ".scala", Shell: ".sh .bash .zsh", "Solidity": ".sol", "Svelte": ".svelte", "Swift": ".swift", "Terraform": ".tf .tofu",
	"TypeScript": ".ts .tsx .mts .cts", "Visual Basic": ".vb", "Vue": ".vue", "Zig": ".zig",
}

var byExtension = func() map[string]string {
	index := map[string]string{}
	for name, list := range extensions {
		for extension := range strings.FieldsSeq(list) {
			index[extension] = name
		}
	}
	return index
}()

// Of returns the language of a file, or "" if it is not source code in a known one.
func Of(file string) string { return byExtension[strings.ToLower(path.Ext(file))] }

// Names lists the known languages in order.
func Names() []string { return slices.Sorted(maps.Keys(extensions)) }

// In returns the languages of the files, in order. The result is never nil.
func In(files []string) []string {
	found := []string{}
	for _, file := range files {
		found = Add(found, Of(file))
	}
	return found
}

// Add inserts names into a sorted list, skipping empty names and those that it has.
func Add(list []string, names ...string) []string {
	for _, name := range names {
		if at, present := slices.BinarySearch(list, name); !present && name != "" {
			list = slices.Insert(list, at, name)
		}
	}
	return list
}
