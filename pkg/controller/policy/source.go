// Package policy keeps every replica's cache of ReleasePolicies, and has the leader write their status.
package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	policyv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/policy/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/notify"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/policy"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/records"
	"github.com/dc-apiserver/dc-apiserver/pkg/version"
)

// Source is the cache. It reads each policy by itself, so that one that cannot be decoded holds only the rollouts that it selects.
type Source struct {
	client     dynamic.Interface
	namespaces corelisters.NamespaceLister
	informer   cache.SharedIndexInformer
	// all is replaced whole.
	all atomic.Pointer[policy.Set]
	// changed is called after all has been replaced, in the leader.
	changed atomic.Pointer[func(name string)]
}

// NewSource returns a cache that Start fills.
func NewSource(client dynamic.Interface, namespaces corelisters.NamespaceLister) *Source {
	s := &Source{client: client, namespaces: namespaces}
	s.all.Store(&policy.Set{})
	policies := client.Resource(policyv1.ReleasePolicies)
	s.informer = cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := policies.List(ctx, options)
			if apierrors.IsNotFound(err) {
				err = errors.Join(err, s.define(ctx)) // Someone has deleted the definition.
			}
			return list, err
		},
		WatchFuncWithContext: policies.Watch,
	}, &unstructured.Unstructured{}, 0, nil)
	return s
}

// define installs or updates the CustomResourceDefinition. The server does so, and not the chart, so that uninstalling keeps the policies.
func (s *Source) define(ctx context.Context) error {
	_, err := s.client.Resource(records.Definitions).Patch(ctx, DefinitionName, types.ApplyYAMLPatchType, policyv1.Definition,
		metav1.PatchOptions{FieldManager: version.Component, Force: new(true)})
	if err != nil {
		return fmt.Errorf("applying the CustomResourceDefinition %s: %w", DefinitionName, err)
	}
	return nil
}

// DefinitionName is that of the CustomResourceDefinition.
var DefinitionName = policyv1.ReleasePolicies.GroupResource().String()

// Start returns once the cache has every policy, so that no rollout starts for lack of one. It keeps the cache until running ends.
func (s *Source) Start(ctx, running context.Context) error {
	err := s.define(ctx)
	if err == nil {
		// The informer would back off for longer than the host takes to serve a new definition.
		err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			_, err := s.client.Resource(policyv1.ReleasePolicies).List(ctx, metav1.ListOptions{Limit: 1})
			return err == nil, nil
		})
	}
	if err != nil {
		return fmt.Errorf("reading the ReleasePolicies: %w", err)
	}
	tell := func(object any) {
		if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
			s.reread(name.Name)
		}
	}
	handler, err := s.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: tell, DeleteFunc: tell, UpdateFunc: func(_, object any) { tell(object) }})
	if err != nil {
		return err
	}
	go s.informer.RunWithContext(running)
	if !cache.WaitFor(ctx, "", handler.HasSyncedChecker()) {
		return ctx.Err()
	}
	return nil
}

// reread is called by one goroutine.
func (s *Source) reread(name string) {
	next := slices.DeleteFunc(slices.Clone(*s.all.Load()), func(p *policy.Policy) bool { return p.Name == name })
	if object := s.object(name); object != nil {
		next = append(next, read(object))
		slices.SortFunc(next, func(a, b *policy.Policy) int { return strings.Compare(a.Name, b.Name) })
	}
	s.all.Store(&next)
	if changed := s.changed.Load(); changed != nil {
		(*changed)(name)
	}
}

func (s *Source) object(name string) *unstructured.Unstructured {
	found, _, _ := s.informer.GetStore().GetByKey(name)
	object, _ := found.(*unstructured.Unstructured)
	return object
}

func read(object *unstructured.Unstructured) (p *policy.Policy) {
	var typed policyv1.ReleasePolicy
	text, err := object.MarshalJSON()
	if err = cmp.Or(err, json.Unmarshal(text, &typed)); err != nil {
		p = policy.Unreadable(object.GetName(), typed.Spec.NamespaceSelector, err)
	} else {
		p = policy.New(typed.Name, typed.Spec)
	}
	p.UID, p.Generation, p.ChangedAt = object.GetUID(), object.GetGeneration(), notify.LastWrite(object)
	return p
}

// Selecting returns the policies of a namespace. If its labels are not known yet, any policy may select it, so its rollouts wait.
func (s *Source) Selecting(namespace string) policy.Set {
	all := *s.all.Load()
	if len(all) == 0 {
		return nil
	}
	found, err := s.namespaces.Get(namespace)
	if err != nil {
		return policy.Set{policy.Unreadable(all[0].Name, metav1.LabelSelector{}, errors.New("the server has yet to read the namespace's labels"))}
	}
	return all.Selecting(found.Labels)
}

// OnChange has changed called for each policy, and then for each change of one, until the context ends.
func (s *Source) OnChange(ctx context.Context, changed func(name string)) {
	s.changed.Store(&changed)
	context.AfterFunc(ctx, func() { s.changed.CompareAndSwap(&changed, nil) })
	for _, name := range s.all.Load().Names() {
		changed(name)
	}
}
