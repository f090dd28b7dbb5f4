VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
LDFLAGS := -X main.version=$(VERSION)
BUILD   := go build -ldflags '$(LDFLAGS)'
ARCHES  ?= amd64 arm64 s390x ppc64le
CLIENTS ?= darwin/amd64 darwin/arm64 windows/amd64
DIST    ?= dist
HISTORIES ?= 100000
FIRST   ?= 0
# EARLIER is the commit that the upgrade test starts from, and that the benchmark compares with.
EARLIER ?= 682e2bb
PEER    ?= bin/release-$(EARLIER)/coredns
GEODB   := bin/GeoLite2-City-demo.mmdb
UNIT     = $(shell go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./... | grep -v -e '/test/sim$$' -e /test/e2e -e /test/standalone -e /test/compat -e /test/release -e /test/system)

# The same settings everywhere let builds, tests and linters share compiled packages.
export CGO_ENABLED := 0
export GOFLAGS     := $(shell go env GOFLAGS) -trimpath

.PHONY: build generate manifests check-crds release lab-tools helm demo lab test test-unit test-sim simulate explore plant test-e2e test-release test-system bench soak bin/bench fixtures lint clean

build: generate
	@test -e bin/coredns || echo "Building bin/coredns and bin/kubectl-activegroups (a few minutes the first time)"
	@$(BUILD) -o bin/ ./coredns ./cmd/kubectl-activegroups

generate:
	@go generate ./coredns

# $(call crds,DIRECTORY) writes the CRDs there.
crds = bin/controller-gen crd paths=./api/... output:crd:dir=$(1)

bin/controller-gen: build/controller-gen/go.mod build/controller-gen/go.sum
	@go build -C build/controller-gen -o $(abspath $@) sigs.k8s.io/controller-tools/cmd/controller-gen

# Needs kubectl, from the lab's tools.
manifests: bin/controller-gen
	$(call crds,deploy/components/crds)
	@build/install-kube.sh bin/kube
	KUBECTL=$(or $(KUBEBUILDER_ASSETS),bin/kube/bin)/kubectl build/ocm-template.sh >deploy/ocm/template.yaml

# Fails if the CRDs in deploy/components/crds are not those that the types give.
check-crds: bin/controller-gen
	@rm -rf bin/generated-crds
	$(call crds,bin/generated-crds)
	@diff -ru -x kustomization.yaml deploy/components/crds bin/generated-crds || { echo 'Run `make manifests`.'; exit 1; }

# ARCHES are Linux's, which get both programs. CLIENTS get only the command line.
release:
	@build/release.sh $(DIST) $(VERSION) $(ARCHES) $(CLIENTS)

# An earlier release, by its commit: `make bin/release-682e2bb/coredns`.
bin/release-%/coredns: build/earlier-release.sh
	@build/earlier-release.sh $* $(@D)

lab-tools: build bin/dns-operator bin/policy-controller $(GEODB)
	@build/install-kube.sh bin/kube

bin/dns-operator: test/tools/operator/go.mod test/tools/operator/go.sum test/tools/operator/build-endpoints/main.go
	@build/install-operator.sh bin

bin/policy-controller: test/tools/policies/go.mod test/tools/policies/go.sum
	@build/install-policy-controller.sh bin

helm:
	@build/install-tool.sh bin/helm 4.2.0 kubernetes-helm helm.sh/helm/v4/cmd/helm

bin/deploy-crds: build/install-crds.sh
	@build/install-crds.sh $@

$(GEODB): $(wildcard build/geodb/*)
	@mkdir -p bin && go run -C build/geodb . $(abspath $@)

# The lab is run as a binary, because `go run` would not wait for it after Ctrl-C.
demo lab: lab-tools
	@$(BUILD) -o bin/demo ./test/demo
	@exec bin/demo $(if $(filter lab,$@),-keep)

test: test-unit test-sim test-e2e

# Packages without tests are left out, or all of CoreDNS would be compiled again for -race.
test-unit:
	@echo go test -race
	@CGO_ENABLED=1 go test -race $(UNIT)

# The simulator has one goroutine for each history, so -race would only slow it down.
test-sim:
	go test -count=1 ./test/sim

# FIRST is the seed of the first history.
simulate:
	go test -count=1 -timeout 0 ./test/sim -run Random -histories $(HISTORIES) -first $(FIRST)

# DEPTH is how many acts are played in a row.
explore:
	go test -count=1 -timeout 0 -v ./test/sim -run Exploration -depth $(or $(DEPTH),3)

plant:
	go run ./test/sim/plant

test-e2e: lab-tools bin/deploy-crds helm
	go test -count=1 ./test/standalone ./test/compat
	go test -count=1 -timeout 20m -parallel 3 ./test/e2e

# Needs zip, unzip and git's history, so it is no part of `make test`.
test-release: lab-tools
	go test -count=1 -timeout 30m ./test/release -earlier $(EARLIER)

# Needs root, and the packages that build/install-system.sh installs.
# The tests have no network, so the modules that the image needs are fetched first.
test-system: lab-tools
	go mod download
	go test -count=1 -timeout 20m -parallel 3 ./test/system

# The benchmark needs dnsperf, gdnsd, two cores, and the packages that build/install-system.sh installs.
# PEER is the server to compare with. `make bench PEER=` compares with none.
bench: lab-tools bin/bench $(filter bin/release-%,$(PEER))
	@exec bin/bench $(if $(PEER),-peer $(PEER)) $(BENCHFLAGS)

soak: lab-tools bin/bench
	@exec bin/bench -soak 10m $(BENCHFLAGS)

bin/bench:
	@$(BUILD) -o $@ ./test/bench

fixtures: lab-tools
	go run ./test/capture test/testdata

# Cached findings carry their checkout's path, which the exclusions would miss in another.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint/cache
lint:
	@build/install-tool.sh bin/lint 2.12.2 golangci-lint github.com/golangci/golangci-lint/v2/cmd/golangci-lint
	go vet ./...
	bin/lint/bin/golangci-lint run
	cd build/geodb && go vet . && ../../bin/lint/bin/golangci-lint run
	cd test/tools/operator && go vet ./... && ../../../bin/lint/bin/golangci-lint run

clean:
	rm -rf bin dist
