// Command compat fails if the working tree breaks the Go API, the flags or the chart values of the last release,
// unless the break is listed as intended and CHANGELOG.md announces it. It runs in the project's root.
package main

import (
	"context"
	"log"
	"os"
	"strings"

	"github.com/dc-apiserver/dc-apiserver/hack/compat/chart"
	"github.com/dc-apiserver/dc-apiserver/hack/compat/commandline"
	"github.com/dc-apiserver/dc-apiserver/hack/compat/goapi"
	"github.com/dc-apiserver/dc-apiserver/test/release"
)

// lastRelease is what the working tree is compared with.
var lastRelease = release.Second

// intendedBreaks lists what this version breaks on purpose. Empty it when lastRelease moves on.
var intendedBreaks = []intendedBreak{
	{message: `command line: kubectl-dc import --param-file: type changed from "string" to "stringArray"`, keywords: []string{"--param-file", "twice"}},
	{message: `command line: kubectl-dc import --param-file: default changed from "" to "[]"`, keywords: []string{"--param-file", "empty"}},
}

// clientPackages are the folders that docs/go-client.md offers to other programs.
var clientPackages = []string{
	"pkg/apis/apps/v1", "pkg/apis/image/v1", "pkg/apis/template/v1", "pkg/approval",
	"pkg/generated/applyconfiguration", "pkg/generated/clientset", "pkg/generated/image", "pkg/generated/informers", "pkg/generated/listers", "pkg/generated/template",
}

func main() {
	log.SetFlags(0)
	ctx := context.Background()
	released, err := lastRelease.Source(ctx)
	if err != nil {
		log.Fatal(err)
	}
	current, err := os.Getwd()
	if err != nil {
		log.Fatal(err)
	}

	changelog, err := os.ReadFile("CHANGELOG.md")
	if err != nil {
		log.Fatal(err)
	}

	var found []string
	for _, check := range []struct {
		name   string
		breaks func() ([]string, error)
	}{
		{"chart", func() ([]string, error) { return chart.Breaks(released, current) }},
		{"Go API", func() ([]string, error) { return goapi.Breaks(ctx, released, current, clientPackages) }},
		{"command line", func() ([]string, error) { return commandline.Breaks(ctx, released, current) }},
	} {
		breaks, err := check.breaks()
		if err != nil {
			log.Fatalf("%s: %v", check.name, err)
		}
		for _, message := range breaks {
			found = append(found, check.name+": "+message)
		}
	}
	if problems := review(found, intendedBreaks, changesSince(string(changelog), lastRelease.Version)); len(problems) > 0 {
		log.Fatalf("Compared with release %s:\n  %s\nSee Compatibility in CONTRIBUTING.md.", lastRelease.Version, strings.Join(problems, "\n  "))
	}
}
