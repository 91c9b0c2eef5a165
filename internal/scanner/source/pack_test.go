package source_test

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"vaglio/internal/model/fault"
	"vaglio/internal/scanner/source"
)

// TestMain lets the test binary pack a folder as another user.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "pack" {
		check(source.Pack(context.Background(), os.Args[2], nil, os.Stdout))
		return
	}
	os.Exit(m.Run())
}

// shell runs a script in folder, with a function to make and fill a repository.
func shell(t *testing.T, folder, script string) string {
	t.Helper()
	const prelude = `set -e
		put() { for f; do mkdir -p "$(dirname "$f")"; echo "$f" > "$f"; done; }
		commit() { git init -q -b main; git add -A; git -c user.name=admin -c user.email=admin@localhost commit -qm files; }
	`
	command := exec.Command("sh", "-c", prelude+script)
	command.Dir, command.Env = folder, []string{"PATH=" + os.Getenv("PATH")}
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return strings.TrimSpace(string(output))
}

func pack(t *testing.T, folder string, skip ...string) source.Snapshot {
	t.Helper()
	var stream bytes.Buffer
	check(source.Pack(t.Context(), folder, skip, &stream))
	snapshot, code := unpack(t, stream.Bytes(), source.Limits{})
	equal(t, code, "")
	return snapshot
}

func TestAWorkTreeGivesTrackedAndUnignoredFiles(t *testing.T) {
	top := t.TempDir()
	shell(t, top, `
		put src/a src/deleted build/kept.log module/b
		(cd module; echo '*.tmp' > .gitignore; commit)
		commit 2>/dev/null
		printf '*.log\nbuild\n' > .gitignore; echo private > .git/info/exclude
		rm src/deleted
		put src/new src/x.log build/out build/deep/er/out private new/c new/c.log only/d.log module/e.tmp module/f.log`)
	equal(t, pack(t, top).Files, "[.gitignore build/kept.log module/.gitignore module/b module/f.log new/c src/a src/new]")
	equal(t, pack(t, top+"/src").Files, "[a new]")
	equal(t, pack(t, top+"/new").Files, "[c]")
	// A folder that the work tree ignores as a whole was asked for by name.
	equal(t, pack(t, top+"/build/deep/er").Files, "[out]")
	equal(t, pack(t, top+"/build/deep").Files, "[er/out]")
}

func TestARepositorysSettingsRunNothing(t *testing.T) {
	top := t.TempDir()
	shell(t, top, `
		put a; echo '* filter=x' > .gitattributes; commit; echo b > a
		printf '#!/bin/sh\ntouch "%s/.git/ran"\n' "$PWD" > .git/hook; chmod +x .git/hook
		for key in core.fsmonitor core.pager filter.x.clean filter.x.process; do git config $key "$PWD/.git/hook"; done
		git config filter.x.required true`)
	equal(t, pack(t, top).Files, "[.gitattributes a]")
	equal(t, inspect(t, top).Modified, "a")
	equal(t, shell(t, top, "test -e .git/ran || echo no"), "no")
	equal(t, shell(t, top, "git ls-files -o >/dev/null 2>&1; test -e .git/ran && echo yes"), "yes")
}

func TestLinksSpecialFilesAndTheDataFolderStayOut(t *testing.T) {
	top := t.TempDir()
	shell(t, top, `put outside/key app/src/a app/data/key; cd app; ln -s ../outside out; ln -s data/key in; mkfifo pipe`)
	snapshot := pack(t, top+"/app", top+"/app/data")
	equal(t, []any{snapshot.Files, snapshot.Links.First, snapshot.Special.First}, "[[src/a] [in out] [pipe]]")
	err := source.Pack(t.Context(), top+"/app/data", []string{top + "/app"}, &bytes.Buffer{})
	equal(t, fault.From(err).Code, fault.FolderNotAllowed)
	equal(t, fault.From(source.Pack(t.Context(), top+"/absent", nil, &bytes.Buffer{})).Code, fault.FolderUnreadable)
}

func TestTheSameFilesGiveTheSameStream(t *testing.T) {
	top := t.TempDir()
	var first, second bytes.Buffer
	shell(t, top, "put b a/c")
	check(source.Pack(t.Context(), top, nil, &first))
	shell(t, top, "touch -t 200001010000 b")
	check(source.Pack(t.Context(), top, nil, &second))
	equal(t, bytes.Equal(first.Bytes(), second.Bytes()), true)
}

// Root reads everything, so there another user packs, which also makes the work tree someone else's.
func TestUnreadableFilesAreCarriedInTheStream(t *testing.T) {
	top := must(os.MkdirTemp("", "unreadable"))
	t.Cleanup(func() { shell(t, "/", "chmod -R u+rwx "+top+"; rm -r "+top) })
	check(os.WriteFile(top+"/packer", must(os.ReadFile(must(os.Executable()))), 0o755))
	shell(t, top, "mkdir app; cd app; put a locked closed/b; echo '*.log' > .gitignore; commit; put x.log; chmod -R a+rX ..; chmod 0 locked closed")
	packer := exec.Command(top+"/packer", "pack", top+"/app")
	packer.Dir, packer.Env = top, []string{"PATH=" + os.Getenv("PATH")}
	if os.Geteuid() == 0 {
		packer.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	}
	snapshot, _ := unpack(t, must(packer.Output()), source.Limits{})
	equal(t, []any{snapshot.Files, snapshot.Unreadable.First}, "[[.gitignore a] [closed locked]]")
}

func TestOnlyFoldersUnderARootAreAllowed(t *testing.T) {
	top := must(filepath.EvalSymlinks(t.TempDir()))
	shell(t, top, "put root/app/a root-2/b; ln -s ../root-2 root/out; ln -s root alias")
	roots := []string{top + "/absent", top + "/alias"}
	for folder, want := range map[string]string{"/root": "/root", "/alias/app/": "/root/app"} {
		equal(t, must(source.Allowed(top+folder, roots)), top+want)
	}
	for _, folder := range []string{"", "/root-2", "/root/out", "/root/../root-2", "/root/out/absent", "/absent/a", "/root/app/a"} {
		_, err := source.Allowed(top+folder, roots)
		equal(t, fault.Is(err, fault.FolderNotAllowed), true)
	}
	_, err := source.Allowed(top+"/root/absent/a", roots)
	equal(t, fault.From(err).Code, fault.FolderUnreadable)
}

func TestWhatASparseCheckoutLacksIsCarriedInTheStream(t *testing.T) {
	for _, index := range []string{"--no-sparse-index", "--sparse-index"} {
		top := t.TempDir()
		shell(t, top, `put a app/b app/deleted docs/c libs/in/d libs/out/e; ln -s c docs/link; commit
			git sparse-checkout set --cone `+index+` app libs/in; rm app/deleted`)
		snapshot := pack(t, top)
		equal(t, []any{snapshot.Files, snapshot.Absent.First}, "[[a app/b libs/in/d] [docs/c libs/out/e]]")
		equal(t, pack(t, top+"/libs").Absent.First, "[out/e]")
		equal(t, pack(t, top+"/app").Absent.Count, 0)

		var stream bytes.Buffer
		check(source.Pack(t.Context(), top, nil, &stream))
		snapshot, _ = unpack(t, stream.Bytes(), source.Limits{}, "docs", "/libs/out")
		equal(t, []any{snapshot.Absent.Count, snapshot.Excluded.Count}, "[0 2]")

		shell(t, top, "git sparse-checkout disable")
		equal(t, pack(t, top).Absent.Count, 0)
	}
}

func TestASparseCloneInsideTheFolderCountsToo(t *testing.T) {
	top := t.TempDir()
	shell(t, top, "put a module/in/b module/out/c; cd module; commit; git sparse-checkout set --cone in")
	equal(t, pack(t, top).Absent.First, "[module/out/c]")
}
