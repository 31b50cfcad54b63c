SHELL := /usr/bin/env bash
export PATH := $(CURDIR)/bin:$(PATH):/usr/sbin:/sbin
export KUBEBUILDER_ASSETS := $(CURDIR)/bin
export CGO_ENABLED := 0
# Cached findings name the checkout that made them, and another one's paths defeat every exclusion.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/.golangci-lint

IMAGES := cacheproxy cacheproxy-squid cacheproxy-operator
IMAGE_INPUTS := $(addprefix bin/image/,cacheproxy cacheproxy-operator THIRD-PARTY-LICENSES)
LINKED_TOOLS := $(addprefix bin/,helm helm3 kubectl kube-apiserver etcd golangci-lint actionlint kind)
OCCASIONAL_TOOLS := $(addprefix bin/,docker-compose kube-apiserver-for-operator kube-apiserver-for-charts)
TEST_PROGRAMS := varnishd squid snmpwalk mrtg prometheus ip nft
SCRIPTS := .ci/run e2e/kind/node/entrypoint $(shell find hack e2e -name '*.sh')

package.cacheproxy := ./operator/cmd/cacheproxy
package.cacheproxy-operator := ./operator/cmd/operator
package.cacheproxy-sim := ./e2e/cmd/sim

build-images = for image in $(IMAGES); do hack/image.sh build $$image operator/Dockerfile || exit; done

.PHONY: help demo demo-down run build images push dist generate lint check-generated test test-race fuzz test-versions test-kubernetes-versions test-dist test-clients e2e soak bench bench-kind tools cluster FORCE

help: ## List these targets
	@awk -F ':.*## ' '/^##@/ { print "\n" substr($$0, 5) } /^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' Makefile

##@ Try it

demo: cluster ## Run both a chart's and the operator's cache on a kind cluster, and read through them
	@e2e/kind/cluster.sh exec e2e/demo/kind.sh

demo-down: bin/kind ## Remove that cluster
	@e2e/kind/cluster.sh down

run: bin/cacheproxy bin/cacheproxy-sim ## The same on this machine, without Kubernetes
	@hack/packages.sh varnishd
	@e2e/demo/local.sh

##@ Build

build: bin/cacheproxy bin/cacheproxy-operator bin/kubectl-cacheproxy ## Build the programs into bin/

images: $(IMAGE_INPUTS) ## Build the images localhost/cacheproxy, cacheproxy-squid and cacheproxy-operator
	@$(build-images)

push: $(IMAGE_INPUTS) ## Build the images and push them: make push REGISTRY=registry.example.org/project
	@hack/push.sh $(IMAGES)

dist: bin/helm bin/kubectl $(IMAGE_INPUTS) ## Write a release's files into dist/: make dist [REGISTRY=...] [CHARTS_URL=...]
	@hack/dist.sh $(IMAGES)

generate: bin/controller-gen ## Regenerate deep copies, the CRD, RBAC, and the charts' and docs' generated files
	controller-gen object crd paths=./operator/api/... output:crd:dir=config/crd/bases
	controller-gen rbac:roleName=cacheproxy-operator paths=./operator/internal/controller/... output:rbac:dir=config/rbac
	go run ./operator/cmd/generate

tools: $(LINKED_TOOLS) bin/controller-gen ## Put the development tools in bin/

##@ Check

lint: bin/golangci-lint bin/actionlint bin/helm ## Run go vet, golangci-lint, shellcheck, actionlint and helm lint
	@hack/packages.sh shellcheck
	go vet -tags e2e,clients ./...
	golangci-lint run
	shellcheck --external-sources $(SCRIPTS)
	actionlint .github/workflows/*.yaml
	helm lint --strict --quiet $(dir $(wildcard charts/*/Chart.yaml))

check-generated: bin/controller-gen ## Fail if `make generate` would change a file
	hack/check-generated.sh

# Each package under e2e/ can keep the machine busy by itself.
test: tools build lint check-generated ## All of the above, and every test that needs no kind cluster
	@hack/packages.sh $(TEST_PROGRAMS)
	go test -count 1 -timeout 20m $$(go list ./... | grep -v /e2e/)
	go test -count 1 -timeout 20m -p 2 ./e2e/...

##@ Check at length

test-race: tools build ## Run those tests, and the cache under them, with the race detector: make test-race [PACKAGES=./e2e/squid]
	@hack/packages.sh gcc $(TEST_PROGRAMS)
	hack/race.sh $(or $(PACKAGES),./...)

fuzz: ## Run each fuzz target in turn: make fuzz [FUZZTIME=3m] [RUN=pattern]
	@hack/fuzz.sh '$(or $(FUZZTIME),3m)' '$(value RUN)'

test-versions: build test-kubernetes-versions ## Run the behaviour tests on the engines of Debian 12, 13 and testing, and test the oldest Kubernetes
	for suite in bookworm trixie testing; do hack/versions.sh $$suite ./e2e/behaviour || exit; done

# The oldest API servers that docs/install.md names.
test-kubernetes-versions: tools bin/kube-apiserver-for-operator bin/kube-apiserver-for-charts
	TEST_ASSET_KUBE_APISERVER='$(CURDIR)/bin/kube-apiserver-for-operator' go test -count 1 -timeout 20m ./operator/internal/controller
	TEST_ASSET_KUBE_APISERVER='$(CURDIR)/bin/kube-apiserver-for-operator' go test -count 1 ./operator/test/charts -run TestOnAnAPIServer/helm/operator
	TEST_ASSET_KUBE_APISERVER='$(CURDIR)/bin/kube-apiserver-for-charts' go test -count 1 ./operator/test/charts -run TestOnAnAPIServer/helm3 -skip //operator

test-dist: dist bin/docker-compose ## Make a release's files, and install from them in every way: make test-dist [RUN=TestName]
	@hack/packages.sh curl git varnishd
	@hack/image.sh build cacheproxy-systemd:latest e2e/dist/Dockerfile
	@hack/image.sh save cacheproxy-systemd:latest >bin/cacheproxy-systemd.tar
	@e2e/kind/with-cluster.sh test -tags e2e -count 1 -timeout 40m -v -run '$(value RUN)' ./e2e/dist -registry "$$REGISTRY" -charts-url "$$CHARTS_URL"

test-clients: ## Read through the cache with the real cvmfs2 and fn-req, which must be on PATH, as root
	@hack/packages.sh varnishd squid ip
	@type cvmfs2 fn-req
	go test -tags clients -count 1 ./e2e/clients

e2e: bin/helm bin/helm3 bin/kubectl ## Test the images on a kind cluster: make e2e [RUN=TestName] [UPGRADE_FROM=COMMIT]
	@e2e/cluster/earlier.sh '$(UPGRADE_FROM)'
	@e2e/kind/with-cluster.sh test -tags e2e -count 1 -timeout 25m -parallel 4 -v -run '$(value RUN)' ./e2e/cluster

soak: bin/kubectl ## Run a cache on kind under load and faults for 30 minutes: make soak [DURATION=10m] [SEED=2]
	@e2e/kind/with-cluster.sh run ./e2e/soak $(DURATION:%=-duration %) $(SEED:%=-seed %)

##@ Measure

bench: build bin/kube-apiserver bin/etcd ## Measure against plain Varnish, Squid and nginx: make bench [ARGS=-h]
	@hack/packages.sh varnishd squid nginx wrk siege snmpwalk ip
	go run ./e2e/bench $(ARGS)

bench-kind: bin/kubectl ## Measure through a Service on a kind cluster, and time installs and changes
	@hack/packages.sh wrk
	@e2e/kind/with-cluster.sh run ./e2e/cmd/kindbench

# The images are built after `up`, which may install the Docker that builds them.
cluster: bin/kind bin/kubectl bin/helm bin/kubectl-cacheproxy bin/image/cacheproxy-sim $(IMAGE_INPUTS)
	@e2e/kind/cluster.sh up
	@$(build-images)
	@hack/image.sh build cacheproxy-sim:latest e2e/cmd/sim/Dockerfile
	@e2e/kind/cluster.sh load cacheproxy-sim:latest $(IMAGES)

# Go knows best what is out of date.
bin/cacheproxy bin/cacheproxy-operator bin/cacheproxy-sim: FORCE
	go build -o $@ $(package.$(@F))

bin/image/%: FORCE
	GOOS=linux go build -ldflags '-s -w' -o $@ $(package.$*)
	@chmod 755 $@

bin/image/THIRD-PARTY-LICENSES: FORCE
	@mkdir -p $(@D)
	hack/licenses.sh $(package.cacheproxy) $(package.cacheproxy-operator) >$@
	@chmod 644 $@

bin/kubectl-cacheproxy: bin/cacheproxy
	@ln -sf cacheproxy $@

$(LINKED_TOOLS) $(OCCASIONAL_TOOLS): FORCE
	@hack/tool.sh $(@F)

bin/controller-gen: hack/tools/go.mod
	go build -C hack/tools -o '$(CURDIR)/$@' sigs.k8s.io/controller-tools/cmd/controller-gen
