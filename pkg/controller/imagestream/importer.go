package imagestream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/optional"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/image/stream"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/imagestream"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

const (
	// batch is how many tags one sync imports. It equals a namespace's limit of concurrent lookups at a registry, so none has to wait.
	batch = 4
	// A failed import is retried with exponential backoff, from firstRetry to slowestRetry.
	firstRetry, slowestRetry = 5 * time.Second, 10 * time.Minute
	// repositoryKey is the key of spec.dockerImageRepository in a map of attempts. No tag has this name.
	repositoryKey = ""
)

// importer imports the pending tags of image streams, and polls the scheduled ones.
type importer struct {
	storage  *imagestream.Storage
	recorder record.EventRecorder
	budget   *writebudget.Budget
	interval time.Duration
	// sources requeues a stream when another stream, from which it waits for an image, changes.
	sources Followers
	// attempts maps a stream's key to a map from a tag to its last attempt. A loop never syncs one stream twice at once.
	attempts sync.Map
}

type attempt struct {
	// source identifies what was imported. When it changes, the backoff starts over.
	source   string
	at       time.Time
	failures int
}

var _ controller.Syncer = (*importer)(nil)

func (c *importer) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	found, err := c.storage.Read(ctx, key, true)
	if err != nil {
		return 0, err
	}
	if found == nil {
		c.attempts.Delete(key)
		c.sources.Set(key, nil)
		return 0, nil
	}
	if err := c.takeFromStreams(ctx, found); err != nil {
		return 0, err
	}
	known, _ := c.attempts.LoadOrStore(key, map[string]attempt{})
	p := &pass{importer: c, stream: found, before: known.(map[string]attempt), attempts: map[string]attempt{}, interval: c.interval}
	if own, err := extension.ParsePollInterval(found.Annotations[extension.PollIntervalAnnotation]); err == nil {
		p.interval = own
	}
	if err := errors.Join(p.importTags(ctx), p.importRepository(ctx)); err != nil {
		return 0, err
	}
	c.attempts.Store(key, p.attempts)
	return p.after, nil
}

// unchanged reports whether a tag's spec is still what it was when its source was read.
func unchanged(now, then *imagev1.ImageStream, tag string) bool {
	return equality.Semantic.DeepEqual(stream.Tag(now, tag), stream.Tag(then, tag))
}

func (c *importer) takeFromStreams(ctx context.Context, s *imagev1.ImageStream) error {
	var (
		waiting []*imagev1.TagReference
		sources []types.NamespacedName
	)
	for _, tag := range s.Spec.Tags {
		if source, fromStream := stream.SourceOf(s, &tag); fromStream && stream.Pending(s, &tag) {
			waiting, sources = append(waiting, &tag), append(sources, source.Stream)
		}
	}
	c.sources.Set(stream.KeyOf(s), sources)
	images, reader := map[string]string{}, c.storage.Sources()
	for _, tag := range waiting {
		// The tag's condition already says that its source is missing.
		if found, err := reader.ImageOf(ctx, s, tag); err == nil {
			images[tag.Name] = found
		} else if !errors.As(err, new(imagestream.MissingImageError)) {
			return err
		}
	}
	if len(images) == 0 {
		return nil
	}
	return c.storage.Amend(ctx, s, func(next *imagev1.ImageStream) {
		for tag, found := range images {
			if unchanged(next, s, tag) {
				stream.Record(next, tag, found, time.Now())
			}
		}
	})
}

// pass is one sync's imports from registries.
type pass struct {
	*importer
	stream           *imagev1.ImageStream
	interval         time.Duration
	before, attempts map[string]attempt
	after            time.Duration
}

func (p *pass) requeue(after time.Duration) {
	after = max(after, time.Millisecond)
	p.after = min(cmp.Or(p.after, after), after)
}

// due reports whether it is time for another attempt, and requeues for that time otherwise.
func (p *pass) due(name, source string) bool {
	last := p.before[name]
	if last.source != source {
		last = attempt{source: source}
	}
	p.attempts[name] = last
	if left := time.Until(last.at.Add(p.pause(last))); left > 0 {
		p.requeue(left)
		return false
	}
	return true
}

func (p *pass) pause(last attempt) time.Duration {
	if last.failures == 0 {
		return p.interval
	}
	return min(min(firstRetry, p.interval)<<min(last.failures-1, 10), max(slowestRetry, p.interval))
}

func (p *pass) attempted(name string, succeeded bool) {
	next := p.attempts[name]
	if next.at, next.failures = time.Now(), next.failures+1; succeeded {
		next.failures = 0
	}
	p.attempts[name] = next
	p.requeue(p.pause(next))
}

func (p *pass) importTags(ctx context.Context) error {
	var due []imagev1.TagReference
	for _, tag := range p.stream.Spec.Tags {
		if stream.Imports(&tag) && (tag.ImportPolicy.Scheduled || stream.Pending(p.stream, &tag)) && p.due(tag.Name, fmt.Sprint(p.stream.UID, ptr.Deref(tag.Generation, 0))) {
			due = append(due, tag)
		}
	}
	if len(due) > batch {
		slices.SortStableFunc(due, func(a, b imagev1.TagReference) int { return p.attempts[a.Name].at.Compare(p.attempts[b.Name].at) })
		due = due[:batch]
		p.requeue(0)
	}
	outcomes := p.storage.Import(ctx, p.stream.Namespace, due, time.Now())
	for _, outcome := range outcomes {
		p.attempted(outcome.Tag, outcome.Image != nil)
	}
	return p.write(ctx, func(next *imagev1.ImageStream) {
		for _, outcome := range outcomes {
			if unchanged(next, p.stream, outcome.Tag) {
				imagestream.Record(next, outcome)
			}
		}
	})
}

// importRepository imports the tags of spec.dockerImageRepository into the status only. A failure to list them is recorded on the tag latest.
func (p *pass) importRepository(ctx context.Context) error {
	repository := p.stream.Spec.DockerImageRepository
	if !stream.RepositoryPending(p.stream) || !p.due(repositoryKey, string(p.stream.UID)+repository) {
		return nil
	}
	tags, listing := p.storage.RepositoryTags(ctx, p.stream.Namespace, imagev1.RepositoryImportSpec{From: corev1.ObjectReference{Name: repository}})
	if p.attempts[repositoryKey].failures > 0 {
		// A retry must not move the tags that have their image.
		tags = slices.DeleteFunc(tags, func(tag imagev1.TagReference) bool {
			return stream.Latest(p.stream, tag.Name) != nil && len(stream.History(p.stream, tag.Name).Conditions) == 0
		})
	}
	outcomes := p.storage.Import(ctx, p.stream.Namespace, tags, time.Now())
	if listing.Status.Status != metav1.StatusSuccess {
		outcomes = []imagev1.ImageImportStatus{{Tag: stream.DefaultTag, Status: listing.Status}}
	}
	complete := !slices.ContainsFunc(outcomes, func(outcome imagev1.ImageImportStatus) bool { return outcome.Image == nil })
	if p.attempted(repositoryKey, complete); complete {
		delete(p.attempts, repositoryKey) // A client may ask again at once.
	}
	return p.write(ctx, func(next *imagev1.ImageStream) {
		if next.Spec.DockerImageRepository != repository {
			return
		}
		for _, outcome := range outcomes {
			if tag := stream.Tag(next, outcome.Tag); tag == nil || tag.From == nil {
				imagestream.Record(next, outcome)
			}
		}
		if complete {
			metav1.SetMetaDataAnnotation(&next.ObjectMeta, stream.RepositoryAnnotation, time.Now().UTC().Format(time.RFC3339))
		}
	})
}

// pendingTags is part of the write budget's milestone. Each first import lowers it, so those writes are never deferred.
func pendingTags(s *imagev1.ImageStream) (count int) {
	for _, tag := range s.Spec.Tags {
		if stream.Pending(s, &tag) {
			count++
		}
	}
	return count
}

// write stores a change, unless it makes no difference, as after a poll that found nothing new.
func (p *pass) write(ctx context.Context, change func(*imagev1.ImageStream)) error {
	trial := p.stream.DeepCopy()
	change(trial)
	// SaveTags also adds its annotation to a stream that release 0.2 stored without it.
	if stream.SaveTags(trial, p.stream, nil, ""); equality.Semantic.DeepEqual(trial, p.stream) {
		return nil
	}
	write := writebudget.Write{Namespace: trial.Namespace, Object: trial.UID, Milestone: fmt.Sprint(trial.Generation, pendingTags(trial)), Bytes: trial.Size()}
	err := p.budget.Do(write, func() error { return p.storage.Amend(ctx, p.stream, change) })
	if errors.Is(err, writebudget.ErrExhausted) {
		return nil // The next poll finds the same.
	}
	if apierrors.IsInvalid(err) {
		// The stream has reached its size limits. Returning the error would only ask the registry again sooner.
		p.recorder.Event(&corev1.ObjectReference{
			APIVersion: imagev1.SchemeGroupVersion.String(), Kind: optional.Streams.Kind.Kind, Namespace: p.stream.Namespace, Name: p.stream.Name, UID: p.stream.UID,
		}, corev1.EventTypeWarning, "ImportNotRecorded", revision.OneLine(err.Error()))
		return nil
	}
	return err
}
