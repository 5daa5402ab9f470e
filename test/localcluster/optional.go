package localcluster

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/dc-apiserver/dc-apiserver/test/tools"
)

// APIs are optional groups, as the chart's values and the server's flags turn them on.
type APIs struct {
	Values string
	Flags  []string
}

// The sets of groups that tests use.
var (
	StreamsAndTemplates = APIs{"apis.imageStreams=true,apis.templates=true", []string{"--serve-image-streams", "--serve-templates"}}
	AllAPIs             = APIs{"apis.all=true", []string{"--serve-image-streams", "--serve-templates", "--serve-routes", "--serve-projects"}}
)

// Manifest is what the chart of a source tree adds for the groups.
func (a APIs) Manifest(ctx context.Context, source string) ([]byte, error) {
	helm, err := tools.Find(ctx, "helm")
	if err != nil {
		return nil, err
	}
	return exec.CommandContext(ctx, helm, "template", "dc-apiserver", filepath.Join(source, "artifacts", "chart"), "--namespace", Namespace,
		"--set", a.Values, "--show-only", "templates/apis.yaml").Output()
}

// InstallOptionalFrom applies that manifest.
func (c *Cluster) InstallOptionalFrom(ctx context.Context, source string, port int, apis APIs) error {
	manifest, err := apis.Manifest(ctx, source)
	if err != nil {
		return err
	}
	return c.create(ctx, bytes.NewReader(manifest), port)
}

// ServeOptional restarts a server with the groups.
func (c *Cluster) ServeOptional(ctx context.Context, server *Server, apis APIs) error {
	server.Signal(os.Interrupt)
	server.Args = append(server.Args, apis.Flags...)
	if err := errors.Join(c.InstallOptionalFrom(ctx, Root(), server.Port, apis), server.Start()); err != nil {
		return err
	}
	return server.Await(ctx, c.Served)
}
