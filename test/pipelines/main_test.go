// Package pipelines runs what OpenShift's pipelines do, with the real oc, on a server that has image streams and Templates.
package pipelines

import (
	"context"
	"errors"
	"log"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	restclient "k8s.io/client-go/rest"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	imageclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/image/versioned"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
	testregistry "github.com/dc-apiserver/dc-apiserver/test/registry"
)

var (
	cluster         harness.Cluster
	public, private *testregistry.Registry
)

func TestMain(m *testing.M) {
	ctx := context.Background()
	public, private = testregistry.Start(), testregistry.Start()
	private.Private.Store(true)
	local, server, err := localcluster.StartWithServer(ctx, localcluster.Options{}, "--allowed-registries="+public.Host+","+private.Host)
	if err != nil {
		log.Fatal(err)
	}
	defer local.Stop()
	if err := errors.Join(local.ServeOptional(ctx, server, localcluster.StreamsAndTemplates), server.Await(ctx, local.AdmitsRevisions)); err != nil {
		log.Panic(err)
	}
	cluster = harness.Cluster{Kubeconfig: local.Kubeconfig, Config: local.Config}
	if m.Run() != 0 {
		log.Printf("the end of the server's log:\n%s", server.Tail())
	}
}

// push returns the tag that it has written, and the image as REPOSITORY@DIGEST.
func push(c *harness.Case, tag string) (name, pinned string) {
	return public.Host + "/" + c.Namespace + "/app:" + tag, public.Push(c, c.Namespace+"/app:"+tag)
}

func images(c *harness.Case) imageclient.Interface {
	config := restclient.CopyConfig(c.Config)
	config.ContentType = runtime.ContentTypeProtobuf
	return imageclient.NewForConfigOrDie(config)
}

func awaitTag(c *harness.Case, name, want string) {
	c.Helper()
	c.Until(name+" points to "+want, func() bool {
		tag, err := images(c).ImageV1().ImageStreamTags(c.Namespace).Get(c.Context(), name, metav1.GetOptions{})
		return err == nil && tag.Image.DockerImageReference == want
	})
}

func following(tag string, edits ...fixture.Edit) *appsv1.DeploymentConfig {
	return fixture.Config("web", append([]fixture.Edit{fixture.Image(" "), fixture.Follows("ImageStreamTag", tag, true)}, edits...)...)
}

func runs(c *harness.Case, version int64, want string) {
	c.Helper()
	harness.Equal(c, "image", c.RolledOut("web", version).Spec.Container("app").Image, want)
}
