package source_test

import (
	"testing"

	"vaglio/internal/scanner/source"
)

func inspect(t *testing.T, folder string, notCode ...string) source.Checkout {
	t.Helper()
	return must(source.Inspect(t.Context(), folder, notCode...))
}

func TestACheckoutKnowsItsBranchAndTheRemotesDefault(t *testing.T) {
	parent := t.TempDir()
	shell(t, parent, `mkdir remote; (cd remote; put src/a; commit; git branch -m trunk; git branch master); git clone -q remote clone`)
	clone := parent + "/clone"
	head := shell(t, clone, "git rev-parse HEAD")
	describe := func(folder string) []any {
		c := inspect(t, folder)
		return []any{c.Branch, c.Commit == head, c.DefaultBranch, c.UsualBranch, c.OutOfStep}
	}
	equal(t, describe(clone+"/src"), "[trunk true trunk master false]")
	equal(t, describe(parent+"/remote"), "[trunk true  master false]")
	shell(t, clone, "put b; commit 2>/dev/null")
	equal(t, describe(clone), "[trunk false trunk master true]")
	shell(t, clone, "git checkout -q --detach origin/trunk")
	equal(t, describe(clone)[:3], "[ true trunk]")
	equal(t, inspect(t, t.TempDir()), source.Checkout{})
}

func TestWhatCountsAsALocalChange(t *testing.T) {
	for script, want := range map[string]string{
		"true":                             "|",
		"echo x > src/a":                   "src/a|",
		"rm src/a":                         "src/a|",
		"put src/b; git add src/b":         "src/b|",
		"put new/b":                        "|new/b",
		"put ignored.log":                  "|",
		"echo x > module/m":                "module/m|",
		"put module/n":                     "|module/n",
		"echo x > big.bin":                 "|",
		": > output.txt; put out/a.sarif":  "|",
		"put named.txt":                    "|",
		"echo [] > leaks.json":             "|",
		`echo '{"results": []}' > b.json`:  "|",
		`echo '{"results": []}' > b.py`:    "|b.py",
		`echo '{"name": 1}' >package.json`: "|package.json",

		"git update-index --assume-unchanged src/a":                 "|",
		"git update-index --assume-unchanged src/a; echo x > src/a": "src/a|",
		"git update-index --skip-worktree src/a; echo x > src/a":    "src/a|",
	} {
		top := t.TempDir()
		shell(t, top, `put src/a module/m big.bin; echo '*.log' > .gitignore; echo '*.bin filter=lfs' > .gitattributes
			(cd module; commit); commit 2>/dev/null; `+script)
		if c := inspect(t, top, top+"/named.txt"); c.Modified+"|"+c.Untracked != want {
			t.Errorf("%s: got %+v, want %s", script, c, want)
		}
	}
}

func TestAChangeOutsideTheFolderIsNotItsChange(t *testing.T) {
	top := t.TempDir()
	shell(t, top, "put one/a two/a; commit; put one/b")
	equal(t, []string{inspect(t, top+"/one").Changed(), inspect(t, top+"/two").Changed()}, "[one/b ]")
}
