package scanner

import (
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"vaglio/internal/model/fault"
)

func TestArtifactIsReadOnlyFromAPlainFile(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("plain", []byte("12345"), 0o600), os.Symlink("plain", "link"), os.Mkdir("folder", 0o700), syscall.Mkfifo("pipe", 0o600)); err != nil {
		t.Fatal(err)
	}
	if content, err := readArtifact("plain", 3); err != nil || string(content) != "1234" {
		t.Errorf("read %q, %v, not one byte past the limit", content, err)
	}
	for _, name := range []string{"link", "folder", "pipe", "missing"} {
		if content, err := readArtifact(name, 100); !fault.Is(err, fault.SBOMInvalid) {
			t.Errorf("the %s gave %q, %v", name, content, err)
		}
	}
}

func TestDraftsPastTheMemoryLimitComeBackAndLeaveNoFile(t *testing.T) {
	store := draftStore{scratch: t.TempDir()}
	defer store.close()
	noise, random := make([]byte, 4*draftBlock), rand.New(rand.NewPCG(1, 0))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	records := map[stored][]byte{}
	for n := 0; store.size < 2*draftMemory; n++ {
		size := 1 + random.IntN(20_000)
		if n%300 == 0 {
			size += draftBlock
		}
		record := noise[random.IntN(draftBlock):][:size]
		place, err := store.add(record, random.Uint32N(50))
		if err != nil || records[place] != nil {
			t.Fatalf("record %d went to %v, %v", n, place, err)
		}
		records[place] = record
	}
	err := store.finish()
	if names, _ := filepath.Glob(filepath.Join(store.scratch, "*")); err != nil || len(store.batches) < 3 || len(names) > 0 {
		t.Errorf("%d bytes went to %v, %v", store.spilled, names, err)
	}
	// A third of the records at a time leaves both gaps and neighbours.
	for wanted := range slices.Chunk(slices.Collect(maps.Keys(records)), len(records)/3) {
		got, err := store.read(wanted)
		if err != nil || !slices.EqualFunc(got, wanted, func(record string, place stored) bool { return record == string(records[place]) }) {
			t.Fatalf("the records changed: %v", err)
		}
	}
}

func TestOneOfTwoResultsThatCrowdEachOtherGetsThrough(t *testing.T) {
	spool, err := openSpool(t.TempDir(), 100)
	if err != nil {
		t.Fatal(err)
	}
	a, errA := spool.create()
	b, errB := spool.create()
	err = errors.Join(errA, errB)
	for range 8 {
		_, errA = a.add(make([]byte, 10))
		_, errB = b.add(make([]byte, 10))
		err = errors.Join(err, errA, errB)
	}
	if err != nil || !fault.Is(a.whole(), fault.SpoolFull) || b.whole() != nil {
		t.Errorf("adding gave %v, and the results %v and %v", err, a.whole(), b.whole())
	}
	if a.remove(); spool.usage() != 80 {
		t.Errorf("the spool counts %d bytes", spool.usage())
	}
	b.remove()
}
