# Run `make help` for the targets.

VERSION ?= $(shell sed -n 's/^var Version = "\(.*\)"/\1/p' internal/sys/buildinfo/buildinfo.go)
PREFIX ?= $(HOME)/.local
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

# The public Go packages stay compatible with this commit, which is version 0.1.0.
API_BASELINE := 0fdf9c1
BINARY := bin/mcp-companion$(shell go env GOEXE)
GO_BUILD := CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X mcp-companion/internal/sys/buildinfo.Version=$(VERSION)'
# The race detector needs a C compiler, and the tests should run without one too.
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
# Go compiles every dependency once for each set of flags, so whatever runs without -race takes those of GO_BUILD.
AS_BUILT := CGO_ENABLED=0 GOFLAGS='$(shell go env GOFLAGS) -trimpath'
# What `make test-windows` runs. docs/platforms.md says what is left out, and why.
WINDOWS ?= ./e2e/windows ./cmd/... ./gate/... ./registry ./registry/internal/store ./server/... ./workspace/... \
	$(addprefix ./internal/,sys/... text/... callview claudehook config forward lockfile lsprpc mcpwire notes resultview \
		sandboxdiff secret toolform toolschema toolsearch upstream/...) \
	$(addprefix ./internal/host/,activity approval egress launch outdial pins) \
	$(addprefix ./internal/manage/,catalog/... doctor editlock importer share)
EXTENSION := cd vscode-extension &&

.DEFAULT_GOAL := help
.PHONY: help run generate build install test test-tools test-editor test-agents test-windows stress bench lint vet check-api dist vsix vsix-all clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' Makefile

run: build ## Show the main job in a throwaway home
	@sh scripts/demo.sh $(BINARY)

generate: ## Write the extension's api.ts from server/api, and docs/cli.md from the commands' help
	go run ./scripts/apitypes
	go test ./cmd/mcp-companion -run TestReferenceIsUpToDate -update

build: ## Build bin/mcp-companion
	$(GO_BUILD) -o $(BINARY) ./cmd/mcp-companion

install: build ## Install into PREFIX/bin, by default ~/.local/bin
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 $(BINARY) '$(DESTDIR)$(PREFIX)/bin/'

test: ## Run the Go tests; those that need a missing program are skipped. TEST adds flags
	GORACE="atexit_sleep_ms=0 $$GORACE" go test $(RACE) -timeout 20m $(TEST) ./...

test-tools: e2e/thirdparty/node_modules ## Install the npm servers and clients that some tests run

test-editor: vsix test-tools e2e/agents/node_modules ## Test the packaged extension in a real VS Code
	$(EXTENSION) npm test && npm run test:editor

# The suite has no network, so the binary's modules must be downloaded before it starts.
test-agents: build e2e/agents/node_modules ## Test with five real agents, on Linux; AGENTS=-short for the short form
	$(AS_BUILT) go test -tags agents -count 1 -timeout 60m ./e2e/agents $(AGENTS)

test-windows: ## Test the Windows build under Wine, on Linux; WINDOWS names packages and flags
	sh scripts/wine/run.sh $(WINDOWS)

stress: ## Run the fault suites; STRESS=-short for their short form
	$(AS_BUILT) go test -tags stress $(STRESS) -timeout 30m -run Stress ./registry ./internal/manage/eject ./e2e

bench: bench/node_modules e2e/agents/node_modules ## Measure against a direct connection and other gateways
	go run ./bench $(BENCH)

lint: vscode-extension/node_modules ## Run golangci-lint, actionlint, tsc and ESLint
	$(AS_BUILT) golangci-lint run
	actionlint
	$(EXTENSION) npm run lint

vet: ## Vet for Linux, macOS and Windows
	for platform in linux/amd64 darwin/arm64 windows/amd64; do \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} CGO_ENABLED=0 go vet -trimpath -tags stress,agents ./... || exit; \
	done
	go vet $(RACE) ./internal/testkit

check-api: ## Check that the public Go packages are compatible with the first release
	$(AS_BUILT) sh scripts/check-api.sh $(API_BASELINE)

dist: ## Build an archive for each of PLATFORMS, with checksums, in dist/
	for platform in $(PLATFORMS); do \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} $(GO_BUILD) -o dist/bin/$${platform%/*}-$${platform#*/}/ ./cmd/mcp-companion || exit; \
	done
	$(AS_BUILT) go run ./scripts/archive $(VERSION) $(PLATFORMS)

vsix: build vscode-extension/node_modules ## Package the VS Code extension for this platform, in dist/
	$(EXTENSION) npm run package -- --version $(VERSION) --binary ../$(BINARY)

vsix-all: dist vscode-extension/node_modules ## Package the extension for all six platforms
	$(EXTENSION) npm run package -- --version $(VERSION) --all --binaries ../dist/bin

clean: ## Remove what was built
	rm -rf bin dist vscode-extension/dist vscode-extension/out

%/node_modules: %/package-lock.json
	cd $* && npm ci --ignore-scripts
	@touch $@

# The lock file has opencode's binaries for Linux only, which `npm ci` refuses. This installs the same versions.
e2e/thirdparty/node_modules: e2e/thirdparty/package-lock.json
	cd e2e/thirdparty && npm install --no-save
	@touch $@

# The same goes here. Only two of the install scripts are needed, which put an agent's binary in place.
e2e/agents/node_modules: e2e/agents/package-lock.json
	cd e2e/agents && npm install --no-save --ignore-scripts && npm rebuild @anthropic-ai/claude-code opencode-ai
	@touch $@
