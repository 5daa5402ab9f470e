package simulation

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	corelisters "k8s.io/client-go/listers/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	configcontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/config"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/configcopy"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/deployerpod"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/deployment"
	"github.com/dc-apiserver/dc-apiserver/pkg/deployer"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/policy"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/executor"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/podspec"
)

type watchEvent struct {
	object  metav1.Object
	deleted bool
}

// process is the server or a deployer: controllers, and a cache that each watch fills at its own pace.
type process struct {
	*world
	name string
	// pod is a deployer's own.
	pod     types.UID
	cache   *cache.Cache
	unseen  [cache.Warning][]watchEvent
	loops   []*loop
	crashed bool
}

// loop is a work queue with one key.
type loop struct {
	name   string
	syncer controller.Syncer
	delays map[cache.Kind]time.Duration
	due    bool
	wakeAt time.Time
}

const serverName = "server"

func (w *world) newProcess(name string) (*process, *executor.Executor) {
	p := &process{world: w, name: name, cache: cache.New(w.clock)}
	if w.movedAt = w.clock.Now(); w.config != nil {
		p.see(cache.Config, watchEvent{object: w.config})
	}
	for _, rc := range w.controllers {
		p.see(cache.Revision, watchEvent{object: rc})
	}
	for _, pod := range w.pods {
		p.see(kindOf(pod), watchEvent{object: pod})
	}
	for _, service := range w.services {
		utilruntime.Must(p.cache.Services.Add(service))
	}
	for kind := range cache.Warning {
		p.store(kind).Bookmark(strconv.Itoa(w.version))
	}
	return p, &executor.Executor{Host: hostClient{process: p}, Configs: configClient{process: p}, Recorder: &record.FakeRecorder{}, Journal: p.cache, Budget: writebudget.New(w.clock)}
}

func (w *world) startServer() *process {
	p, steps := w.newProcess(serverName)
	p.cache.Policies = func(string) policy.Set { return w.policies }
	deployments := &deployment.Controller{Cache: p.cache, Executor: steps, Wake: func(types.NamespacedName) {}}
	keeper, namespaces := &configcopy.Keeper{Store: sourceStore{p}, Key: fixedKey, Budget: steps.Budget}, toolscache.NewIndexer(toolscache.MetaNamespaceKeyFunc, nil)
	utilruntime.Must(namespaces.Add(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: key.Namespace, UID: "namespace"}}))
	if w.hasCopies {
		keeper.Changed(key)
	}
	p.loops = []*loop{
		{name: "config", due: true, delays: configcontroller.Delays, syncer: &configcontroller.Controller{
			Cache: p.cache, Host: steps.Host, Configs: steps.Configs, Recorder: steps.Recorder, DefaultExecutor: extension.Controller,
			Status: configClient{process: p}, CountUpdates: configcontroller.NewCountLimiter(w.clock),
			Copies: keeper, Namespaces: corelisters.NewNamespaceLister(namespaces), Budget: steps.Budget,
		}},
		{name: "deployment", due: true, delays: deployment.Delays, syncer: deployments},
		{name: "deployerpod", due: true, delays: deployerpod.Delays, syncer: &deployerpod.Controller{Cache: p.cache, Executor: steps}},
	}
	p.loops = append(p.loops, w.releaseLoops(p, steps)...)
	return p
}

var everyKindAtOnce = map[cache.Kind]time.Duration{cache.Config: 0, cache.Revision: 0, cache.Pod: 0, cache.Helper: 0}

// startDeployer starts the first of a script's calls of openshift-deploy.
func (w *world) startDeployer(pod *corev1.Pod, script []string) {
	until, err := rollout.ParseUntil(script[0])
	utilruntime.Must(err)
	p, steps := w.newProcess(pod.Name)
	p.pod, w.processes = pod.UID, append(w.processes, p)
	p.loops = []*loop{{name: "deployer", due: true, delays: everyKindAtOnce, syncer: &deployer.Controller{
		Call: rollout.DeployerCall{Revision: pod.Labels[revision.HelperLabel], PodUID: pod.UID, Until: until}, Cache: p.cache, Executor: steps,
		Show: func(*revision.Revision) {},
		End: func(verdict rollout.Exit) {
			w.note("%s exits: %v", p.name, verdict.Err)
			w.stopDeployer(pod)
			if current, _ := find(w.pods, pod.Name); verdict.Err != nil || len(script) == 1 {
				w.exit(current, verdict.Err == nil)
			} else {
				w.startDeployer(pod, script[1:])
			}
		},
	}}}
}

func (p *process) store(kind cache.Kind) toolscache.Indexer {
	return [...]toolscache.Indexer{p.cache.Configs, p.cache.Controllers, p.cache.Pods, p.cache.Helpers}[kind]
}

// see passes a watch event to the cache as an informer would: trimmed and packed.
func (p *process) see(kind cache.Kind, c watchEvent) {
	// Shrink overwrites the fields of what it is given, and the world still holds the object.
	received := reflect.New(reflect.TypeOf(c.object).Elem())
	received.Elem().Set(reflect.ValueOf(c.object).Elem())
	cached, err := p.cache.Shrink(kind, received.Interface().(runtime.Object))
	utilruntime.Must(err)
	if c.deleted {
		utilruntime.Must(p.store(kind).Delete(cached))
	} else {
		utilruntime.Must(p.store(kind).Update(cached))
	}
	for _, l := range p.loops {
		delay, watches := l.delays[kind]
		switch at := p.clock.Now().Add(delay); {
		case !watches:
		case delay == 0:
			l.due = true
		case l.wakeAt.IsZero() || at.Before(l.wakeAt):
			l.wakeAt = at
		}
	}
}

func (p *process) addMoves(moves []func()) []func() {
	for kind := range cache.Warning {
		if len(p.unseen[kind]) > 0 {
			moves = append(moves, func() {
				count := len(p.unseen[kind])
				if p.faulty && p.chance(2) {
					count = 1 + p.random.IntN(count)
				}
				for _, c := range p.unseen[kind][:count] {
					p.see(kind, c)
				}
				p.unseen[kind] = p.unseen[kind][count:]
			})
		}
	}
	for _, l := range p.loops {
		if l.due || !l.wakeAt.IsZero() && !l.wakeAt.After(p.clock.Now()) {
			moves = append(moves, func() { p.sync(l) })
		}
	}
	return moves
}

// checkRest holds the deployment controller's short cut to what the planner would do.
func (p *process) checkRest() {
	if !p.cache.AtRest(key) {
		return
	}
	if plan := rollout.Plan(p.cache.Input(p.cache.Config(key)), podspec.DeployerSettings{}); len(plan.Actions) > 0 {
		p.violate("the config counts as at rest, but the planner has %d steps for it, the first a %T", len(plan.Actions), plan.Actions[0])
	}
}

func (p *process) sync(l *loop) {
	if _, is := l.syncer.(*deployment.Controller); is {
		p.checkRest()
	}
	after, err := l.syncer.Sync(context.Background(), key)
	l.due, l.wakeAt = false, time.Time{}
	if err != nil {
		p.note("%s: %s: %v", p.name, l.name, err)
		retry := time.Second
		if apierrors.IsForbidden(err) {
			retry = timeout / 10 // Shorter waits only make a long refusal slow to simulate.
		}
		after = min(cmp.Or(after, retry), retry)
	}
	if after > 0 {
		l.wakeAt = p.clock.Now().Add(after)
	}
	if pod, _ := find(p.pods, p.name); p.crashed && p.pod == "" {
		p.processes[0] = p.startServer()
	} else if p.crashed && pod != nil {
		p.noteLost(pod)
		p.removePod(pod)
	}
}

var errNoAnswer = errors.New("no answer")

// write is every request that changes something, with what can go wrong around it.
func (p *process) write(apply func() error) error {
	switch {
	case p.crashed:
		return errNoAnswer
	case p.faulty && p.chance(25):
		return apierrors.NewConflict(schema.GroupResource{}, "", errors.New("injected"))
	}
	if err := apply(); err != nil {
		return err
	}
	p.writes++
	p.checkAlways()
	if p.faulty && p.chance(12) {
		p.crashed, p.movedAt = p.chance(2), p.clock.Now()
		p.note("fault: the write lands unanswered, crash: %t", p.crashed)
		return errNoAnswer
	}
	return nil
}
