export CGO_ENABLED := 0

VERSION ?= $(shell sed -n 's/^appVersion: //p' artifacts/chart/Chart.yaml)
IMAGE ?= dc-apiserver:$(VERSION)

.PHONY: help build demo dev test e2e verify generate image

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / {printf "  make %-10s %s\n", $$1, $$2}' Makefile

build: ## Build the commands into bin/
	go build -buildvcs=false -o bin/ ./cmd/...

demo: ## Show three rollouts on a local cluster with simulated pods
	go run ./hack/cluster demo

dev: ## Keep that cluster up and print its KUBECONFIG
	go build -buildvcs=false -o bin/ ./hack/cluster
	exec bin/cluster dev

# One package at a time, because several start a control plane.
test: build ## Run the unit tests, and the integration tests on a local cluster
	go test -count=1 -p 1 -parallel 8 -timeout 20m ./...

e2e: ## Run the tests with real containers on the cluster of KUBECONFIG
	go test -count=1 -parallel 5 -timeout 20m -tags e2e ./test/e2e

verify: ## Check generated files, go vet and golangci-lint
	hack/verify-codegen.sh
	go mod tidy -diff
	go vet -tags e2e ./...
	linter=$$(go run ./hack/tool golangci-lint) && "$$linter" run

generate: ## Write the generated code and artifacts/install.yaml
	hack/update-codegen.sh
	hack/update-manifest.sh

image: ## Build the container image IMAGE with Docker
	docker build --build-arg VERSION=$(VERSION) --tag $(IMAGE) .
