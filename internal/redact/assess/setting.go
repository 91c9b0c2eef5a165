package assess

import (
	"path"
	"strings"
)

// Setting is the kind of file that a value stands in.
type Setting int

// The settings.
const (
	Code Setting = iota
	// Deployment is a program's settings, or what installs or starts it.
	Deployment
	// Example is a test, documentation or a template for settings.
	Example
	Translation
)

var (
	translationWords = newVocabulary("locale locales i18n l10n intl lang langs language languages translation translations po pot xlf xliff arb resx strings")
	exampleWords     = newVocabulary(`test tests testing testdata unittest spec specs fixture fixtures mock mocks stub stubs e2e cypress
		cassettes factories conftest stories example examples sample samples demo tutorial doc docs documentation readme changelog
		md mdx rst adoc apib`)
	exampleExtensions  = newVocabulary("dist template html htm cshtml http bru")
	pageExtensions     = newVocabulary("vue svelte jsx tsx erb")
	settingsExtensions = newVocabulary("env yml yaml toml ini cfg cnf conf config properties tf tfvars hcl xml sh bash ps1 bat service")
	settingsWords      = newVocabulary(`env settings appsettings config configs configuration conf secret secrets credentials
		production prod staging deploy deployment dockerfile containerfile procfile jenkinsfile makefile`)
)

// SettingOf judges a file by its path.
func SettingOf(file string) Setting {
	lower := strings.ToLower(file)
	name, extension := path.Base(lower), strings.TrimPrefix(path.Ext(lower), ".")
	words := append(wordsOf(file), strings.Split(lower, "/")...)
	switch {
	case translationWords.hasAny(words), extension == "properties" && strings.HasPrefix(name, "messages"):
		return Translation
	case isExample(file), exampleExtensions[extension], strings.Contains(file, ".yarn/releases/"):
		return Example
	case pageExtensions[extension]:
		return Code // Even in a folder named "settings".
	case settingsExtensions[extension], settingsWords.hasAny(words), strings.HasPrefix(name, "."):
		return Deployment
	}
	return Code
}

func isExample(file string) bool {
	// Java's generated projects live in the package com.example.demo.
	file = strings.NewReplacer("com/example/demo/", "", "com/example/", "", "org/example/", "").Replace(file)
	return exampleWords.hasAny(append(wordsOf(file), strings.Split(file, "/")...))
}
