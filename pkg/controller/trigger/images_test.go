package trigger

import (
	"context"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	restclient "k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	"github.com/dc-apiserver/dc-apiserver/pkg/image"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/panics"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

// noEditor has no config to edit. No trigger fires, so nothing is submitted.
type noEditor struct{ Store }

func (noEditor) Edit(context.Context, types.NamespacedName, func(*appsv1.DeploymentConfig) error) (*appsv1.DeploymentConfig, error) {
	return nil, apierrors.NewNotFound(appsv1.Resource("deploymentconfigs"), "")
}

func TestPollsGoWithTheirTriggers(t *testing.T) {
	// The policy refuses every tag, so no request is made.
	client, err := image.NewClient(image.Options{Policy: image.Policy{Allowed: []string{"none.example"}}})
	utilruntime.Must(err)
	empty, view := toolscache.NewIndexer(toolscache.MetaNamespaceKeyFunc, nil), cache.New(clock.RealClock{})
	locator := &image.Locator{Client: client, Secrets: corev1client.NewForConfigOrDie(&restclient.Config{}), Accounts: corelisters.NewServiceAccountLister(empty)}
	images := &Images{Cache: view, Writer: &Writer{Cache: view, Store: noEditor{}, Budget: writebudget.New(clock.RealClock{}), Reason: ReasonImageChange}, Locator: locator, Interval: time.Minute, Poller: NewPoller(locator, func(types.NamespacedName) {})}

	change := func(store func(any) error, name, tag string, wantPolls int) {
		t.Helper()
		config := fixture.Config(name, fixture.Follows(appsv1.KindDockerImage, tag, true), func(c *appsv1.DeploymentConfig) { c.Namespace = "shop" })
		utilruntime.Must(store(config))
		if _, err := images.Sync(t.Context(), cache.KeyOf(config)); err != nil || len(images.Poller.polls) != wantPolls {
			t.Fatalf("%d polls, want %d: %v", len(images.Poller.polls), wantPolls, err)
		}
	}
	change(view.Configs.Add, "web", "registry.example/app:1", 1)
	change(view.Configs.Add, "twin", "registry.example/app:1", 1)
	change(view.Configs.Update, "web", "registry.example/app:2", 2)
	change(view.Configs.Update, "web", "registry.example/app:3", 2)
	change(view.Configs.Delete, "web", "", 1)
	change(view.Configs.Delete, "twin", "", 0)
	if images.seen.Get(types.NamespacedName{Namespace: "shop", Name: "web"}) != nil || images.seen.Get(types.NamespacedName{Namespace: "shop", Name: "twin"}) != nil {
		t.Error("a deleted config is remembered")
	}
}

func TestPanicFailsOnePoll(t *testing.T) {
	woken := make(chan types.NamespacedName)
	// A locator without a client panics.
	poller, web, query := NewPoller(&image.Locator{}, func(config types.NamespacedName) { woken <- config }), types.NamespacedName{Name: "web"}, Query{Tag: "app:1"}
	poller.Poll(t.Context(), web, query, time.Minute, sighting{})
	<-woken
	if answer, _ := poller.Poll(t.Context(), web, query, time.Minute, sighting{}); answer.Failure == nil || answer.Failure.Message != panics.ErrPanicked.Error() {
		t.Errorf("got the answer %+v", answer)
	}
}
