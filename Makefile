export CGO_ENABLED := 0

VERSION ?= $(shell sed -n 's/^appVersion: //p' artifacts/chart/Chart.yaml)
IMAGE ?= dc-apiserver:$(VERSION)
# These start control planes and mostly wait, so three run at a time. The longest come first.
CLUSTER_TESTS := test/faults test/integration test/chart test/stored test/pipelines
RACE_PACKAGES := ./pkg/controller/... ./pkg/limits/... ./pkg/intern ./pkg/release/... ./pkg/rollout/... ./pkg/storage/... ./pkg/apiserver/...

.PHONY: help build demo dev test race race-build browser e2e e2e-install bench verify generate record image dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  make %-12s %s\n", $$1, $$2}' Makefile

build: ## Build the commands into bin/
	go build -buildvcs=false -o bin/ ./cmd/...

demo: ## Show rollouts that succeed and fail, on a local cluster with simulated pods
	go run ./hack/cluster demo

dev: ## Keep such a cluster up with a small fleet, and print how to open its dashboard
	go build -buildvcs=false -o bin/ ./hack/cluster
	exec bin/cluster dev

# The unit tests and the simulation use every core, so they do not run beside the tests that have real timeouts.
# go vet is left to verify, or it would analyze every dependency three times.
test: build ## Run the unit tests and the simulation, then the tests on local clusters
	go test -vet=off -count=1 -parallel 8 -timeout 20m $(filter-out $(addprefix %/,$(CLUSTER_TESTS)),$(shell go list -e ./...))
	go test -vet=off -run '^$$' -bench . -benchtime 1x ./pkg/migrate ./pkg/controller/cache
	go test -vet=off -count=1 -p 3 -parallel 8 -timeout 20m $(addprefix ./,$(CLUSTER_TESTS))

race: ## Run the tests of the controllers and the store under the race detector
	CGO_ENABLED=1 go test -vet=off -count=1 -race -timeout 20m $(RACE_PACKAGES)
	CGO_ENABLED=1 go test -vet=off -count=1 -race ./test/simulation -seeds 200
	CGO_ENABLED=1 GORACE=halt_on_error=1 go test -vet=off -count=1 -race -parallel 4 ./test/integration -run 'Failure|Supersedes|Gates|Canary|Hook|DeployerPod|Ownership|Reload|Collections'

race-build: ## Compile for the race detector, which takes most of the first make race
	CGO_ENABLED=1 go list -race -export -deps -test $(RACE_PACKAGES) ./cmd/... ./test/simulation ./test/integration >/dev/null

browser: ## Test the dashboard in Chromium; SCREENSHOTS=FOLDER keeps pictures of its pages
	go test -vet=off -count=1 -parallel 3 -timeout 20m -tags browser ./test/browser -screenshots="$(abspath $(SCREENSHOTS))"

e2e: ## Run the tests with real containers on the cluster of KUBECONFIG
	go test -vet=off -count=1 -parallel 5 -timeout 20m -tags e2e ./test/e2e

e2e-install: ## Upgrade and uninstall the chart; only under hack/with-cluster.sh
	go test -vet=off -count=1 -timeout 20m -tags e2e ./test/install

bench: ## Measure against Deployments, on the cluster of KUBECONFIG or else a local one
	go run ./hack/bench $(BENCH)

verify: ## Check generated files, compatibility with the last release, go vet, golangci-lint and the workflows
	hack/verify-codegen.sh
	go mod tidy -diff
	go run ./hack/compat
	go vet -tags e2e,browser ./...
	linter=$$(go run ./hack/tool golangci-lint) && "$$linter" run
	linter=$$(go run ./hack/tool actionlint) && "$$linter" .github/workflows/*.yaml

generate: ## Write the generated code and artifacts/install.yaml
	hack/update-codegen.sh
	hack/update-manifest.sh

record: ## Run the earlier releases, or only RELEASE, and write what they store to test/stored/testdata
	go run ./hack/record $(RELEASE)

image: ## Build the container image IMAGE with Docker
	docker build --build-arg VERSION=$(VERSION) --tag $(IMAGE) .

dist: ## Build the archives, the chart and their checksums into dist/
	VERSION=$(VERSION) hack/dist.sh
