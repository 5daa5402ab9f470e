package deploymentconfig

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/panics"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout/transcript"
	"github.com/dc-apiserver/dc-apiserver/pkg/serverkey"
)

// logSource reads the logs of one revision. The server may read any pod's log, so this checks that a pod belongs to the revision.
type logSource struct {
	host    kubernetes.Interface
	config  *appsv1.DeploymentConfig
	number  int64
	options *apps.DeploymentLogOptions
	key     serverkey.Source
}

func (s logSource) pods() corev1client.PodInterface { return s.host.CoreV1().Pods(s.config.Namespace) }

func (s logSource) open(ctx context.Context, target *revision.Revision, ofRollout bool) (runtime.Object, error) {
	if !ofRollout {
		return s.application(ctx, target)
	}
	// The output of a custom strategy, or of OpenShift's own deployer, is only in the deployer pod's log.
	_, stateErr := target.State()
	if encoded, err := target.Config(); stateErr != nil || err == nil && encoded.Spec.Strategy.CustomParams != nil {
		pod, err := s.pods().Get(ctx, target.DeployerPodName(), metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		if err == nil && target.HasHelper(pod) && pod.Status.Phase != corev1.PodPending {
			return s.followedBy(s.container(pod.Name, revision.DeployerContainer), s.crashLog(ctx, target)), nil
		}
	}
	if stateErr != nil {
		return nil, apierrors.NewBadRequest("no log of the rollout of " + target.Name + " is kept")
	}
	return s.transcript(target), nil
}

func (s logSource) crashLog(ctx context.Context, target *revision.Revision) []string {
	if !target.HasCrashLog() {
		return nil
	}
	key, err := s.key(ctx)
	if err != nil {
		return []string{fmt.Sprintf("--> (the last lines of a crashed container are not available: %v)", err)}
	}
	return target.CrashLog(key)
}

func (s logSource) application(ctx context.Context, target *revision.Revision) (runtime.Object, error) {
	found, err := s.pods().List(ctx, metav1.ListOptions{LabelSelector: labels.Set(target.Spec.Selector).String()})
	if err != nil {
		return nil, err
	}
	pods := slices.DeleteFunc(found.Items, func(pod corev1.Pod) bool { return !target.Runs(&pod) })
	if len(pods) == 0 {
		return nil, apierrors.NewBadRequest(target.Name + " is complete and has no pods; the option rollout=true gives the log of its rollout")
	}
	best := slices.MinFunc(pods, func(a, b corev1.Pod) int {
		return cmp.Or(cmp.Compare(logRank(&a), logRank(&b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
	})
	return s.container(best.Name, cmp.Or(s.options.Container, best.Annotations["kubectl.kubernetes.io/default-container"], best.Spec.Containers[0].Name)), nil
}

// logRank is lower for a pod that is more likely to have something to show.
func logRank(pod *corev1.Pod) int {
	switch {
	case revision.PodHealthy(pod):
		return 0
	case pod.Status.Phase == corev1.PodRunning:
		return 1
	}
	return 2
}

func (s logSource) container(pod, container string) logStream {
	o := s.options
	return s.pods().GetLogs(pod, &corev1.PodLogOptions{
		Container: container, Follow: o.Follow, SinceSeconds: o.SinceSeconds, SinceTime: o.SinceTime,
		Timestamps: o.Timestamps, TailLines: o.TailLines, LimitBytes: o.LimitBytes,
	}).Stream
}

// followedBy adds lines to a container's log, unless the client has asked for a part of it.
func (s logSource) followedBy(first logStream, lines []string) logStream {
	if o := s.options; len(lines) == 0 || o.TailLines != nil || o.LimitBytes != nil || o.SinceSeconds != nil || o.SinceTime != nil {
		return first
	}
	return func(ctx context.Context) (io.ReadCloser, error) {
		stream, err := first(ctx)
		return readCloser{io.MultiReader(stream, strings.NewReader(strings.Join(lines, "\n")+"\n")), stream}, err
	}
}

type readCloser struct {
	io.Reader
	io.Closer
}

func (s logSource) transcript(target *revision.Revision) logStream {
	return func(ctx context.Context) (io.ReadCloser, error) {
		reader, writer := io.Pipe()
		go func() {
			var err error
			panicked := panics.Catch(ctx, func() { err = s.printTranscript(ctx, target, writer) })
			if err != nil {
				klog.FromContext(ctx).V(2).Info("A rollout's log ended early", "revision", klog.KObj(target), "reason", err)
			}
			writer.CloseWithError(panicked)
		}()
		return readCloser{io.LimitReader(reader, ptr.Deref(s.options.LimitBytes, math.MaxInt64)), reader}, nil
	}
}

func (s logSource) printTranscript(ctx context.Context, target *revision.Revision, out io.Writer) error {
	printer := &transcript.Printer{Pods: s.pods(), Revision: target, Out: out, Since: s.options.SinceTime, Timestamps: s.options.Timestamps}
	if age := s.options.SinceSeconds; age != nil {
		printer.Since = new(metav1.NewTime(time.Unix(max(time.Now().Unix()-*age, 0), 0)))
	}
	first, _ := target.State()
	for _, line := range s.crashLog(ctx, target) {
		first.Append(revision.LogEntry{At: first.EndedAt, Text: line})
	}
	if err := printer.PrintTail(ctx, first.Log, ptr.Deref(s.options.TailLines, -1)); err != nil || !s.options.Follow {
		return err
	}
	return revision.Watch(ctx, s.host.CoreV1(), s.config, s.number, func(latest *revision.Revision) (bool, error) {
		// A retry starts another log.
		if latest == nil || latest.Phase() == revision.New {
			return true, nil
		}
		state, _ := latest.State()
		if !state.StartedAt.Equal(first.StartedAt) {
			return true, nil
		}
		return !latest.Phase().Active(), printer.Print(ctx, state.Log, latest.Phase().Active())
	})
}
