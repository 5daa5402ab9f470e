package main

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

const (
	crowdNamespaces = 100
	crowdRevisions  = 3
)

// crowd is configs at rest. They have no pods, because pods would mostly load the host. Their revisions are written
// as a rollout leaves them, because rolling out each would take an hour.
type crowd struct {
	*bench
	namespaces []string
	// state is that of a real rollout, with its log.
	state revision.State
	count int
}

func (b *bench) newCrowd(sample *fleet) *crowd {
	sample.roll(1)
	rolledOut := must(b.kube.CoreV1().ReplicationControllers(sample.namespace).Get(b.ctx, revision.Name(nameOf(0), sample.version), metav1.GetOptions{}))
	c := &crowd{bench: b, state: must(revision.From(rolledOut).State())}
	for range crowdNamespaces {
		c.namespaces = append(c.namespaces, b.newNamespace())
	}
	return c
}

func (c *crowd) grow(count int) {
	first := c.count
	inParallel(count-first, func(i int) error { return c.add(first + i) })
	c.count = count
	for _, namespace := range c.namespaces {
		c.await("the configs are at rest", func() bool {
			for _, config := range must(c.apps.AppsV1().DeploymentConfigs(namespace).List(c.ctx, metav1.ListOptions{})).Items {
				if !harness.Settled(&config, crowdRevisions) {
					return false
				}
			}
			return true
		})
	}
}

// add keeps the config paused until it has its revisions, so that it starts none of its own.
func (c *crowd) add(i int) error {
	namespace := c.namespaces[i%crowdNamespaces]
	configs := c.apps.AppsV1().DeploymentConfigs(namespace)
	config, err := configs.Create(c.ctx, fixture.Config(nameOf(i), fixture.Replicas(0), fixture.Paused(true), realSize, applied), metav1.CreateOptions{})
	if err != nil {
		return err
	}
	config.Spec.Paused = false
	for number := int64(crowdRevisions); number > 0; number-- {
		r := fixture.Revision(config, number, revision.Complete, 0)
		r.UID = ""
		r.MarkComplete(0)
		r.SetState(c.state)
		r.StopTrackingFields()
		if _, err := c.kube.CoreV1().ReplicationControllers(namespace).Create(c.ctx, r.ReplicationController, metav1.CreateOptions{}); err != nil {
			return err
		}
		config = fixture.With(config, func(older *appsv1.DeploymentConfig) {
			older.Spec.Template.Spec.Containers[0].Image += fmt.Sprint(".", number)
		})
	}
	_, err = configs.Patch(c.ctx, config.Name, types.MergePatchType, []byte(`{"spec":{"paused":false}}`), metav1.PatchOptions{})
	return err
}
