// Command compat fails if the working tree breaks the Go API, the flags or the chart values of the first release.
// It runs in the project's root.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/dc-apiserver/dc-apiserver/hack/compat/chart"
	"github.com/dc-apiserver/dc-apiserver/hack/compat/commandline"
	"github.com/dc-apiserver/dc-apiserver/hack/compat/goapi"
	"github.com/dc-apiserver/dc-apiserver/test/release"
)

// allowedDefaults lists the chart values whose default may differ from the release's.
var allowedDefaults = []chart.AllowedDefault{
	{Path: "replicas", JSON: "null", Reason: "unset means 2 on the cluster store and 1 elsewhere"},
}

// clientPackages are the folders that docs/go-client.md offers to other programs.
var clientPackages = []string{
	"pkg/apis/apps/v1", "pkg/apis/image/v1", "pkg/apis/template/v1", "pkg/approval",
	"pkg/generated/applyconfiguration", "pkg/generated/clientset", "pkg/generated/image", "pkg/generated/informers", "pkg/generated/listers", "pkg/generated/template",
}

func main() {
	log.SetFlags(0)
	ctx := context.Background()
	released, err := release.First.Source(ctx)
	if err != nil {
		log.Fatal(err)
	}
	current, err := os.Getwd()
	if err != nil {
		log.Fatal(err)
	}

	count := 0
	for _, check := range []struct {
		name   string
		breaks func() ([]string, error)
	}{
		{"chart", func() ([]string, error) { return chart.Breaks(released, current, allowedDefaults) }},
		{"Go API", func() ([]string, error) { return goapi.Breaks(ctx, released, current, clientPackages) }},
		{"command line", func() ([]string, error) { return commandline.Breaks(ctx, released, current) }},
	} {
		breaks, err := check.breaks()
		if err != nil {
			log.Fatalf("%s: %v", check.name, err)
		}
		for _, message := range breaks {
			fmt.Printf("%s: %s\n", check.name, message)
		}
		count += len(breaks)
	}
	if count > 0 {
		log.Fatalf("These changes break release %.7s. See Compatibility in CONTRIBUTING.md.", release.First.Commit)
	}
}
