package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/client-go/tools/cache"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/printable"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/status"
)

const (
	loadTimeout = 10 * time.Second
	// activeRefresh follows a hook's output and a step's time, which change no object.
	activeRefresh = 2 * time.Second
	logLines      = 300
	maxTextBytes  = 256 << 10
)

// observed is a config and its revisions, as read at one moment.
type observed struct {
	config    *appsv1.DeploymentConfig
	revisions revision.List
	history   history.History
}

func (d *Dashboard) observe(ctx context.Context, key types.NamespacedName) (observed, error) {
	config, err := d.Client.Apps.DeploymentConfigs(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if err != nil {
		return observed{}, err
	}
	revisions, err := revision.Fetch(ctx, d.Client.Kube.CoreV1(), config)
	return observed{config, revisions, history.Of(config, revisions)}, err
}

// latest is nil until the latest revision has been created.
func (o observed) latest() *revision.Revision { return o.revisions.Get(o.config.Status.LatestVersion) }

type releaseView struct {
	Namespace, Name string
	State           state
	Cause           string
	Ready, Wanted   int
	// Shown is the revision of the timeline, the checks, the changes and the log. It is nil before the first rollout.
	Shown    *revisionView
	IsLatest bool
	Offers   []offer
	// Withheld says why an approval is not offered to a user who has the right.
	Withheld string
	Timeline []milestone
	Checks   []checkView
	// Running are the revisions with pods, and History all that are kept. Both have the newest first.
	Running, History []*revisionView
	Changes          changes
	Log              text
}

type revisionView struct {
	status.Biography
	Tone              tone
	Outcome           string
	Images, Age, Took string
	Pods, Asked       int
	Gated, Steered    bool
	Traffic           int
	Undo              *offer
}

// text is what a further request has given, or why it has failed.
type text struct {
	Text string
	Err  error
}

type changes struct {
	// Since is 0 if there is no revision to compare with.
	Since        int64
	SinceServing bool
	Lines        []diffLine
	Err          error
}

type diffLine struct{ Class, Text string }

// releaseLoader loads one page again and again. It remembers the answers that would be the same.
type releaseLoader struct {
	*Dashboard
	key types.NamespacedName
	// number is 0 for the latest revision.
	number int64

	rights    map[right]bool
	approval  remembered[error]
	diff, log remembered[text]
}

type remembered[T any] struct {
	key   string
	value T
}

func (r *remembered[T]) get(key string, ask func() T) T {
	if r.key != key {
		r.key, r.value = key, ask()
	}
	return r.value
}

func (d *Dashboard) releasePage(r *http.Request, key types.NamespacedName) page {
	l := &releaseLoader{Dashboard: d, key: key, rights: map[right]bool{}}
	l.number, _ = strconv.ParseInt(r.URL.Query().Get("revision"), 10, 64)
	return page{load: l.load, listen: func(ctx context.Context, changed func()) {
		d.fleet.listen(ctx, func(config types.NamespacedName) {
			if config == key || config.Name == "" {
				changed()
			}
		})
		_, revisions := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: cache.NewFilteredListWatchFromClient(d.Client.Kube.CoreV1().RESTClient(), "replicationcontrollers", key.Namespace, func(options *metav1.ListOptions) {
				options.LabelSelector = labels.Set{revision.ConfigLabel: key.Name}.String()
			}),
			ObjectType: &corev1.ReplicationController{},
			Handler:    cache.ResourceEventHandlerFuncs{AddFunc: func(any) { changed() }, UpdateFunc: func(_, _ any) { changed() }, DeleteFunc: func(any) { changed() }},
		})
		go revisions.RunWithContext(ctx)
	}}
}

func (l *releaseLoader) load(ctx context.Context) content {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	o, err := l.observe(ctx, l.key)
	switch {
	case err == nil && l.number != 0 && o.revisions.Get(l.number) == nil:
		return notFound(fmt.Sprintf("%s has no revision %d. It may have been pruned.", l.key, l.number))
	case err == nil:
		shown := content{Title: l.key.String(), Release: l.view(ctx, o), Lost: l.fleet.problem(l.key.Namespace)}
		if latest := o.latest(); latest != nil && latest.Phase().Active() {
			shown.refresh = activeRefresh
		}
		return shown
	case apierrors.IsNotFound(err) && !apierror.IsUnserved(err):
		return notFound(fmt.Sprintf("There is no config %s. It may have been deleted.", l.key))
	case apierrors.IsForbidden(err):
		return content{Title: "Not allowed", Problem: &problem{"You may not see this config", err.Error(), http.StatusForbidden}}
	}
	return content{Title: "No answer", Problem: &problem{"The cluster does not answer", "This page tries again by itself.", http.StatusBadGateway}, Lost: err, refresh: activeRefresh}
}

func (l *releaseLoader) view(ctx context.Context, o observed) *releaseView {
	view := &releaseView{Namespace: l.key.Namespace, Name: l.key.Name, Ready: int(o.config.Status.ReadyReplicas), Wanted: int(o.config.Spec.SteadyReplicas())}
	view.State, view.Cause = stateOf(o.config)
	shown := cmp.Or(o.revisions.Get(l.number), o.revisions.Newest())
	// The actions are about the latest revision, so they are not offered beside the changes of another.
	if view.IsLatest = shown == o.revisions.Newest(); view.IsLatest {
		view.Offers, view.Withheld = l.offers(ctx, o)
	}
	for _, r := range slices.Backward(o.revisions) {
		v := viewRevision(o, r)
		if view.History = append(view.History, v); !r.Idle() || v.Serving {
			view.Running = append(view.Running, v)
		}
		if v.Undo = l.undoOffer(ctx, o, r); r == shown {
			view.Shown = v
		}
	}
	if shown != nil {
		view.Timeline, view.Checks, view.Changes, view.Log = timelineOf(o, shown), checksOf(o, shown), l.changesOf(ctx, o, shown), l.logOf(ctx, o, shown)
	}
	return view
}

func viewRevision(o observed, r *revision.Revision) *revisionView {
	v := &revisionView{
		Biography: status.BiographyOf(o.history, o.revisions, r), Tone: busy, Outcome: "Rolling out",
		Images: status.Images(r.Spec.Template), Age: duration.HumanDuration(time.Since(r.CreationTimestamp.Time)), Took: status.TimeTaken(r),
		Pods: int(r.Status.AvailableReplicas), Asked: r.Size(), Gated: r.Gated(),
	}
	if v.Traffic, v.Steered = status.TrafficOf(o.revisions, r); v.Gated {
		v.Pods = int(r.Status.Replicas)
	}
	switch {
	case v.Serving:
		v.Tone, v.Outcome = good, "Serving"
	case r.Phase() == revision.New:
		v.Tone, v.Outcome = waiting, "Not started"
	case r.Phase() == revision.Failed && r.Cancelled():
		v.Tone, v.Outcome = quiet, "Cancelled"
	case r.Phase() == revision.Failed:
		v.Tone, v.Outcome = bad, "Failed"
	case !r.Phase().Active():
		v.Tone, v.Outcome = quiet, string(r.Phase())
	}
	return v
}

// changesOf compares with the serving revision, or else with the one that served before the shown one.
func (l *releaseLoader) changesOf(ctx context.Context, o observed, shown *revision.Revision) (c changes) {
	from := o.revisions.NewestWhere(func(r *revision.Revision) bool { return r.Number < shown.Number && r.Phase() == revision.Complete })
	if from != nil {
		c.Since, c.SinceServing = from.Number, from == o.revisions.Serving()
	}
	diff := l.diff.get(fmt.Sprint(c.Since, shown.UID, shown.ConfigDigest()), func() text {
		var out strings.Builder
		err := l.Client.Diff(ctx, &out, from, shown)
		return text{out.String(), err}
	})
	if c.Err = diff.Err; c.Err != nil {
		l.diff.key = ""
	}
	for line := range strings.Lines(diff.Text) {
		class := map[byte]string{'+': "added", '-': "removed", '@': "hunk"}[line[0]]
		if strings.HasPrefix(line, "+++ "+shown.Name) || strings.HasPrefix(line, "--- "+shown.ConfigName) || line == "--- nothing\n" {
			class = "file"
		}
		c.Lines = append(c.Lines, diffLine{class, strings.TrimSuffix(line, "\n")})
	}
	return c
}

func (l *releaseLoader) logOf(ctx context.Context, o observed, shown *revision.Revision) text {
	if shown.Phase() == revision.New {
		return text{}
	}
	state, _ := shown.State()
	log := l.log.get(fmt.Sprint(shown.UID, shown.ResourceVersion), func() text {
		stream, err := l.Client.Log(ctx, o.config, &appsv1.DeploymentLogOptions{Version: &shown.Number, Rollout: true, NoWait: true, TailLines: new(int64(logLines))})
		if err != nil {
			return text{Err: err}
		}
		defer stream.Close()
		var out strings.Builder
		_, err = io.Copy(printable.Writer(&out), io.LimitReader(stream, maxTextBytes))
		return text{out.String(), err}
	})
	if log.Err != nil && !apierrors.IsForbidden(log.Err) || state.Hook != nil && shown.Phase().Active() {
		l.log.key = ""
	}
	return log
}
