package engine_test

import (
	"strings"
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine"
)

func TestIncludedRequirementsAreRead(t *testing.T) {
	t.Parallel()
	r := scanTree(t, files{
		"requirements.txt": "-r deps/base.txt  # shared\r\n--requirement extra.in\r\n# -r absent.txt\r\n-c limits.txt\r\nroot==1 \\\r\n  --hash=sha256:aa\r\n",
		"deps/base.txt":    utf16("--requirement=../requirements.txt\n-rdeep/pins\n-r base.txt\nbase==2\n"),
		"deps/deep/pins":   "\ufeffdeep==3\n--no-index -r \\\n  \"../with space.txt\"",
		"extra.in":         "# Old line ends\rextra==5\runpinned\r",
		"limits.txt":       "limited==6\n",
		"notes.txt":        "stray==7\n",

		"deps/with space.txt": "spaced==4",
	}, "sbom")
	equal(t, strings.Join(r.components(), "\n"), `pkg:pypi/base@2 /deps/base.txt
pkg:pypi/deep@3 /deps/deep/pins
pkg:pypi/extra@5 /extra.in
pkg:pypi/root@1 /requirements.txt
pkg:pypi/spaced@4 /deps/with space.txt
pkg:pypi/unpinned /extra.in`)
	c := r.Coverage[0]
	equal(t, []any{c.Outcome, c.Files, gapNames(c)}, []any{finding.Covered, 5, "[no_exact_version:extra.in]"})
}

func TestAnIncludeThatCannotBeReadMakesTheSBOMPartial(t *testing.T) {
	t.Parallel()
	r := scanTree(t, files{
		"a/requirements.txt": "-r absent.txt\nkept==1\n",
		"b/requirements.txt": "-r ../../base.txt\n",
		"c/requirements.txt": "-r /base.txt\n",
		"d/requirements.txt": "-r https://example.invalid/base.txt\n",
		"e/requirements.txt": "-r torn.in\n",
		"e/torn.in":          "<<<<<<< ours\n=======\n>>>>>>> theirs\n",
		"base.txt":           "other==1\n",
		"c/base.txt":         "other==1\n",
	}, "sbom")
	c := r.Coverage[0]
	equal(t, []any{c.Outcome, len(c.Problems), r.components()}, []any{finding.Partial, 5, "[pkg:pypi/kept@1 /a/requirements.txt]"})
	mentions(t, c.Problems, `a/requirements.txt includes "absent.txt"`, "b/requirements.txt", "c/requirements.txt", "d/requirements.txt", "e/torn.in")
	mentions(t, c.Remedy, "Add the included file", "Regenerate")
}

func TestAnExcludedIncludeIsNotMissing(t *testing.T) {
	t.Parallel()
	snapshot := snapshotOf(t, files{"requirements.txt": "-r tests/base.txt\nkept==1\n"})
	snapshot.Exclusions = []string{"tests"}
	equal(t, scan(t, "", engine.Request{Snapshot: snapshot, Engines: []string{"sbom"}}).Coverage[0].Outcome, finding.Covered)
}

func TestProseAndInstalledPackagesMissNoInclude(t *testing.T) {
	t.Parallel()
	equal(t, scanTree(t, files{
		"docs/system-requirements.txt":                   "- Run pip install -r requirements.txt\n- Clean with rm -rf build\n",
		".venv/lib/site-packages/x/requirements-dev.txt": "-r requirements.txt\n",
	}, "sbom").Coverage[0].Outcome, finding.Covered)
}

func TestPipOptionsHideNoUnpinnedRequirement(t *testing.T) {
	t.Parallel()
	c := scanTree(t, files{
		"a/requirements.txt": "--extra-index-url https://example.invalid/simple\npinned==1\nflask>=2\n",
		"b/requirements.txt": "--extra-index-url \\\n  https://example.invalid/simple\n-e .\npinned==1\n",
		"c/requirements.txt": "-e git+https://example.invalid/tool.git#egg=tool\n",
	}, "sbom").Coverage[0]
	equal(t, []any{c.Outcome, gapNames(c)}, []any{finding.Covered, "[no_exact_version:a/requirements.txt no_exact_version:c/requirements.txt]"})
}
