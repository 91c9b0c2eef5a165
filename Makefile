VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
FUZZTIME ?= 30s
BINARY := $(CURDIR)/.bin/vaglio
ENGINES := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/vaglio-dev/engines/bin
# The tests with this tag run programs that only micromamba can install. CI sets it, so that it never leaves them out.
TAGS ?= $(if $(shell command -v micromamba),engines)
UNIT_PACKAGES = $$(go list -e -tags '$(TAGS)' ./... | grep -Ev '^vaglio/test(/|$$)')

export CGO_ENABLED := 0
export PATH := $(ENGINES):$(PATH)

# The steps of a test run share the cores and would only slow each other.
.NOTPARALLEL:
.PHONY: build test setup verify lint test-unit test-system generate fuzz bench chaos mutants dist

build:
	go build -ldflags '-X main.version=$(VERSION)' -o '$(BINARY)' ./cmd/vaglio

test: setup verify lint test-unit test-system
	@[ -n '$(TAGS)' ] || echo 'Passed, without the tests that run external engines, Gitea and Caddy. Install micromamba to run those too.'

setup:
	scripts/install-system-packages
	[ -z '$(TAGS)' ] || scripts/install-engines
	scripts/install-axe

# Fails when the committed output of sqlc or templ is not what its sources give.
verify: .bin/sqlc .bin/templ
	@.bin/sqlc diff || { echo 'internal/store/db is out of date: run make generate' >&2; exit 1; }
	@.bin/templ generate -check -log-level error || { echo 'The templ output is out of date: run make generate' >&2; exit 1; }

lint: .bin/golangci-lint
	go vet -tags engines ./...
	.bin/golangci-lint run ./...

test-unit:
	CGO_ENABLED=1 go test -race -tags '$(TAGS)' -timeout 40m $(UNIT_PACKAGES)

# End-to-end and browser tests, and a short chaos run. Go's cache cannot see the binary change.
test-system: build
	VAGLIO_TEST_BINARY='$(BINARY)' go test -tags '$(TAGS)' -count 1 -p 1 -timeout 40m ./test/...

generate: .bin/sqlc .bin/templ
	.bin/sqlc generate
	.bin/templ generate -log-level error
	go test ./cmd/vaglio -run TestTheManual -update

fuzz:
	scripts/fuzz $(FUZZTIME)

bench: build
	VAGLIO_TEST_BINARY='$(BINARY)' go run ./test/bench $(ARGS)

chaos: build
	VAGLIO_TEST_BINARY='$(BINARY)' VAGLIO_CHAOS=full go test -v -count 1 -timeout 3h ./test/chaos

mutants:
	scripts/mutants

dist:
	scripts/dist '$(VERSION)'

.bin/sqlc .bin/templ .bin/golangci-lint: tools/go.mod tools/go.sum
	go build -C tools -o '../$@' $$(go list -C tools tool | grep '/$(@F)$$')
	@touch $@
