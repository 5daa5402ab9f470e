package main

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"strconv"
	"strings"

	imagename "github.com/google/go-containerregistry/pkg/name"
	registryv1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	registrytypes "github.com/google/go-containerregistry/pkg/v1/types"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

const (
	busyboxImage     = "local.test/busybox:local"
	serverRepository = "local.test/dc-apiserver"
	serverUser       = 65532
)

// loadImages builds the node's two images without a container engine. Busybox is also the pause image.
func loadImages(ctx context.Context) error {
	bin, err := localcluster.Build()
	if err != nil {
		return err
	}
	return errors.Join(
		loadImage(ctx, busyboxImage, registryv1.Config{Cmd: []string{"sleep", "2147483647"}}, nil),
		loadImage(ctx, serverRepository+":local", registryv1.Config{Entrypoint: []string{"apiserver"}, User: strconv.Itoa(serverUser)}, map[string]string{
			"usr/bin/apiserver": filepath.Join(bin, "apiserver"), "usr/bin/openshift-deploy": filepath.Join(bin, "deployer"),
		}),
	)
}

func loadImage(ctx context.Context, name string, config registryv1.Config, programs map[string]string) error {
	files, err := rootFiles(ctx, programs)
	if err != nil {
		return err
	}
	image, err := mutate.AppendLayers(empty.Image, static.NewLayer(files, registrytypes.DockerUncompressedLayer))
	if err != nil {
		return err
	}
	config.Env = []string{"PATH=/usr/bin:/bin"}
	file, err := image.ConfigFile()
	if err != nil {
		return err
	}
	file.OS, file.Architecture, file.Config = "linux", goruntime.GOARCH, config
	if image, err = mutate.ConfigFile(image, file); err != nil {
		return err
	}
	tag, err := imagename.NewTag(name)
	if err != nil {
		return err
	}
	var archive bytes.Buffer
	if err := tarball.Write(tag, image, &archive); err != nil {
		return err
	}
	load := exec.CommandContext(ctx, "ctr", "--namespace=k8s.io", "images", "import", "-")
	load.Stdin = &archive
	if output, err := load.CombinedOutput(); err != nil {
		return fmt.Errorf("loading %s: %w\n%s", name, err, output)
	}
	return nil
}

// rootFiles is a tar of the machine's static busybox, its links, and programs by their path in the image.
func rootFiles(ctx context.Context, programs map[string]string) ([]byte, error) {
	busybox := exec.CommandContext(ctx, "busybox", "--list")
	applets, err := busybox.Output()
	if err != nil {
		return nil, fmt.Errorf("a static busybox is needed: %w", err)
	}
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	for target, source := range labels.Merge(programs, labels.Set{"bin/busybox": busybox.Path}) {
		content, err := os.ReadFile(source)
		if err != nil {
			return nil, err
		}
		if err := archive.WriteHeader(&tar.Header{Name: target, Mode: 0o755, Size: int64(len(content))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(content); err != nil {
			return nil, err
		}
	}
	for applet := range strings.FieldsSeq(string(applets)) {
		if applet != "busybox" {
			err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: "bin/" + applet, Typeflag: tar.TypeSymlink, Linkname: "busybox"}))
		}
	}
	err = errors.Join(err, archive.Close())
	return files.Bytes(), err
}
