package tools

import (
	"fmt"
	goruntime "runtime"
	"strings"
)

const (
	kubernetesVersion = "1.34.3"
	ocVersion         = "4.20.2"
	helmVersion       = "4.2.0"
	linterVersion     = "2.12.2"
	prometheusVersion = "2.34.0"
	traefikVersion    = "3.7.1"
)

// source says where a program comes from: conda-forge where a conda client exists, and else its makers.
type source struct {
	conda     string
	release   release
	goPackage string
	// pinned ignores PATH, for programs whose results depend on their version.
	pinned bool
}

var catalog = map[string]source{
	"kube-apiserver":          kubernetesProgram("server", "kube-apiserver"),
	"kube-controller-manager": kubernetesProgram("server", "kube-controller-manager"),
	"kube-scheduler":          kubernetesProgram("server", "kube-scheduler"),
	"kube-proxy":              kubernetesProgram("node", "kube-proxy"),
	"kubelet":                 kubernetesProgram("node", "kubelet"),
	"kubectl":                 kubernetesProgram("client", "kubectl"),
	"oc":                      {conda: "openshift-cli=" + ocVersion, release: ocRelease()},
	"helm":                    {conda: "kubernetes-helm=" + helmVersion, release: helmRelease()},
	"prometheus":              {conda: "prometheus=" + prometheusVersion, release: prometheusRelease()},
	"traefik":                 {conda: "traefik=" + traefikVersion, release: traefikRelease()},
	"protoc":                  {conda: "libprotobuf"},
	"crun":                    {conda: "crun", pinned: true},
	"actionlint":              {conda: "actionlint", goPackage: "github.com/rhysd/actionlint/cmd/actionlint@v1.7.7"},
	"golangci-lint": {
		conda:     "golangci-lint=" + linterVersion,
		goPackage: "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v" + linterVersion,
		pinned:    true,
	},
}

func kubernetesProgram(part, name string) source {
	address := fmt.Sprintf("https://dl.k8s.io/release/v%s/bin/%s/%s/%s", kubernetesVersion, goruntime.GOOS, goruntime.GOARCH, name)
	return source{
		conda:   "kubernetes-" + part + "=" + kubernetesVersion,
		release: release{url: address, checksums: address + ".sha256"},
	}
}

func helmRelease() release {
	platform := goruntime.GOOS + "-" + goruntime.GOARCH
	address := fmt.Sprintf("https://get.helm.sh/helm-v%s-%s.tar.gz", helmVersion, platform)
	return release{url: address, checksums: address + ".sha256sum", member: platform + "/helm"}
}

func ocRelease() release {
	folder := "https://mirror.openshift.com/pub/openshift-v4/x86_64/clients/ocp/" + ocVersion
	platform := strings.NewReplacer("darwin", "mac", "-amd64", "").Replace(goruntime.GOOS + "-" + goruntime.GOARCH)
	return release{
		url:       fmt.Sprintf("%s/openshift-client-%s-%s.tar.gz", folder, platform, ocVersion),
		checksums: folder + "/sha256sum.txt",
		member:    "oc",
	}
}

func prometheusRelease() release {
	folder := "https://github.com/prometheus/prometheus/releases/download/v" + prometheusVersion
	name := fmt.Sprintf("prometheus-%s.%s-%s", prometheusVersion, goruntime.GOOS, goruntime.GOARCH)
	return release{url: folder + "/" + name + ".tar.gz", checksums: folder + "/sha256sums.txt", member: name + "/prometheus"}
}

func traefikRelease() release {
	prefix := fmt.Sprintf("https://github.com/traefik/traefik/releases/download/v%s/traefik_v%[1]s_", traefikVersion)
	return release{url: prefix + goruntime.GOOS + "_" + goruntime.GOARCH + ".tar.gz", checksums: prefix + "checksums.txt", member: "traefik"}
}
