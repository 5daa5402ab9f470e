// Package trigger writes to configs what comes from outside the API: the digests of tags, the data of ConfigMaps and
// Secrets, and the results of tagImages hooks. The config controller then decides whether a rollout is due.
package trigger

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller/cache"
	imagestreamcontroller "github.com/dc-apiserver/dc-apiserver/pkg/controller/imagestream"
	"github.com/dc-apiserver/dc-apiserver/pkg/image"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/history"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/policy"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
	"github.com/dc-apiserver/dc-apiserver/pkg/rollout"
	triggers "github.com/dc-apiserver/dc-apiserver/pkg/trigger"
)

// Images keeps the containers of automatic image triggers at the digests that their tags point to.
type Images struct {
	Cache    *cache.Cache
	Writer   *Writer
	Locator  *image.Locator
	Sources  *Sources
	Poller   *Poller
	Interval time.Duration
	// Followers has the image streams that each config's triggers name, whether or not they exist.
	Followers imagestreamcontroller.Followers

	// seen records, for each config and trigger, the current image and when it was first seen.
	seen controller.PerConfig[map[corev1.ObjectReference]sighting]
}

type sighting struct {
	image string
	since time.Time
	query Query
}

var _ controller.Syncer = (*Images)(nil)

// Sync writes the digests that the Poller has found. It never waits for a registry: the Poller requeues the config when it has an answer.
func (c *Images) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	if config := c.Cache.Config(key); config == nil || len(config.Spec.ImageTriggers()) == 0 && !hasImageConditions(config) {
		c.remember(key, nil)
		c.Writer.forget(key)
		c.Followers.Set(key, nil)
		return 0, nil
	}
	return c.Cache.Plan(key, func(in rollout.Input) (time.Duration, error) {
		findings, recheck, err := c.readStreams(ctx, in.Config)
		if err != nil {
			return 0, err
		}
		after := c.poll(ctx, in.Config, findings)
		record := func(config *appsv1.DeploymentConfig) {
			reportHeldBack(config, findings, in.Now)
			apply(config, findings, in.Policies, in.Now)
		}
		retry, err := c.Writer.store(ctx, in, record, func(changed *appsv1.DeploymentConfig) bool {
			return !equality.Semantic.DeepEqual(changed.Spec, in.Config.Spec)
		})
		return soonest(after, recheck, retry), err
	})
}

func hasImageConditions(config *appsv1.DeploymentConfig) bool {
	return config.Status.Condition(appsv1.DeploymentImagesResolved).Status != "" || config.Status.Condition(appsv1.DeploymentImageHeldBack).Status != "" ||
		config.Status.Condition(appsv1.DeploymentTriggerRefused).Reason == ReasonImageChange
}

// soonest returns the shortest delay that is not zero.
func soonest(delays ...time.Duration) (first time.Duration) {
	for _, delay := range delays {
		first = min(cmp.Or(first, delay), cmp.Or(delay, first))
	}
	return first
}

// finding is the answer for one trigger's tag. previous is the trigger's lastTriggeredImage at the time of the question.
type finding struct {
	image.Answer
	tag, previous string
}

// outdated reports that a restore has set the tag to another image. The trigger ignores it, because a restore must not start a rollout.
func (f finding) outdated() bool { return f.Restored && f.previous != "" && f.Image != f.previous }

// readStreams resolves the watched triggers that follow an image stream.
func (c *Images) readStreams(ctx context.Context, config *appsv1.DeploymentConfig) (findings map[corev1.ObjectReference]finding, recheck time.Duration, _ error) {
	var followed []types.NamespacedName
	watched := watchedTriggers(config)
	for _, params := range watched {
		if tag, possible := c.Locator.StreamTag(config, params.From); possible {
			followed = append(followed, tag.Stream)
		}
	}
	c.Followers.Set(cache.KeyOf(config), followed)
	findings = map[corev1.ObjectReference]finding{}
	for _, params := range watched {
		answer, answered, err := c.Locator.FromStream(ctx, config, params.From, params.LastTriggeredImage)
		if err != nil {
			return nil, 0, err
		}
		if answered {
			findings[params.From] = finding{answer, params.From.Name, params.LastTriggeredImage}
		}
		if answered && answer.Failure != nil && answer.Failure.Reason == image.Unauthorized {
			recheck = imagestreamcontroller.AccessRecheck
		}
	}
	return findings, recheck, nil
}

func automaticTriggers(config *appsv1.DeploymentConfig) []*appsv1.DeploymentTriggerImageChangeParams {
	return slices.DeleteFunc(config.Spec.ImageTriggers(), func(params *appsv1.DeploymentTriggerImageChangeParams) bool { return !params.Automatic })
}

// watchedTriggers includes the suspended ones, so that the status can say when one holds a new image back.
func watchedTriggers(config *appsv1.DeploymentConfig) []*appsv1.DeploymentTriggerImageChangeParams {
	return append(automaticTriggers(config), triggers.SuspendedTriggers(config)...)
}

// poll adds the registries' answers for the triggers that readStreams has not resolved.
func (c *Images) poll(ctx context.Context, config *appsv1.DeploymentConfig, findings map[corev1.ObjectReference]finding) (after time.Duration) {
	key, interval := cache.KeyOf(config), c.Interval
	if own, err := extension.ParsePollInterval(config.Annotations[extension.PollIntervalAnnotation]); err == nil {
		interval = own
	}
	before, seen := c.seen.Get(key), map[corev1.ObjectReference]sighting{}
	for _, params := range watchedTriggers(config) {
		if _, found := findings[params.From]; found {
			continue
		}
		current, known := before[params.From]
		if !known || current.image != params.LastTriggeredImage {
			current = sighting{image: params.LastTriggeredImage, since: time.Now()}
		}
		tag, failure := c.Locator.Tag(config, params.From)
		current.query = c.query(config, tag)
		seen[params.From] = current
		if failure != nil {
			findings[params.From] = finding{image.Answer{Failure: failure}, params.From.Name, current.image}
			continue
		}
		answer, wait := c.Poller.Poll(ctx, key, current.query, interval, current)
		if answer != nil {
			findings[params.From] = finding{*answer, tag, current.image}
		}
		after = soonest(after, wait)
	}
	c.remember(key, seen)
	return after
}

// remember stores the config's triggers, and stops the polls that it no longer needs.
func (c *Images) remember(key types.NamespacedName, seen map[corev1.ObjectReference]sighting) {
	followed := sets.New[Query]()
	for _, current := range seen {
		followed.Insert(current.query)
	}
	for _, before := range c.seen.Get(key) {
		if !followed.Has(before.query) {
			c.Poller.unfollow(key, before.query)
		}
	}
	if len(seen) == 0 {
		c.seen.Forget(key)
	} else {
		c.seen.Set(key, seen)
	}
}

func (c *Images) query(config *appsv1.DeploymentConfig, tag string) Query {
	query := Query{Tag: tag, Namespace: config.Namespace}
	for _, name := range c.Locator.PullSecrets(config.Namespace, &config.Spec.Template.Spec) {
		if version := c.Sources.Version(config.Namespace, references.Object{Kind: references.Secret, Name: name}); version != "" {
			query.Secrets, query.Versions = query.Secrets+" "+name, query.Versions+" "+version
		}
	}
	return query
}

// apply writes images only when every trigger has an answer, so that tags that moved together make one revision.
func apply(config *appsv1.DeploymentConfig, findings map[corev1.ObjectReference]finding, policies policy.Set, now time.Time) {
	automatic := automaticTriggers(config)
	if len(automatic) == 0 {
		config.Status.RemoveCondition(appsv1.DeploymentImagesResolved)
		return
	}
	condition := appsv1.DeploymentCondition{Type: appsv1.DeploymentImagesResolved, Status: corev1.ConditionTrue}
	var remarks []string
	for _, params := range automatic {
		found, answered := findings[params.From]
		if !answered || found.previous != params.LastTriggeredImage {
			return
		}
		if found.Failure != nil {
			condition.Status, condition.Reason = corev1.ConditionFalse, cmp.Or(condition.Reason, string(found.Failure.Reason))
			remarks = append(remarks, found.tag+": "+found.Failure.Message)
		} else if found.outdated() {
			remarks = append(remarks, found.tag+": a restore has brought it back with another image, which rolls out only if it is tagged again")
		}
	}
	for _, params := range automatic {
		found := findings[params.From]
		if found.outdated() {
			found.Image = ""
		}
		if found.By != "" && cmp.Or(found.Image, found.previous) != found.previous {
			noteTagger(config, found.By, policies)
		}
		if latest := cmp.Or(found.Image, params.LastTriggeredImage); latest != "" {
			triggers.SetImage(config, params, latest)
		}
	}
	condition.Message = revision.OneLine(strings.Join(remarks, "; "))
	config.Status.SetCondition(condition, now)
}

// noteTagger names the user in the next revision's history, unless a user's edit of the config has yet to roll out.
func noteTagger(config *appsv1.DeploymentConfig, user string, policies policy.Set) {
	if next, noted := config.Status.LatestVersion+1, change.Of(config); noted.Revision < next || noted.Tagged {
		change.Change{Revision: next, By: user, Tagged: true}.NoteOn(config)
	}
	if len(policies) > 0 {
		history.NoteTagger(config, user)
	}
}

// reportHeldBack sets the condition ImageHeldBack. It keeps the old one while a suspended trigger has no answer.
func reportHeldBack(config *appsv1.DeploymentConfig, findings map[corev1.ObjectReference]finding, now time.Time) {
	var tags []string
	for _, params := range triggers.SuspendedTriggers(config) {
		found, answered := findings[params.From]
		if !answered || found.Failure != nil || found.previous != params.LastTriggeredImage {
			return
		}
		if !found.outdated() && triggers.HoldsBack(config, params, found.Image) {
			tags = append(tags, params.From.Name)
		}
	}
	if len(tags) == 0 {
		config.Status.RemoveCondition(appsv1.DeploymentImageHeldBack)
		return
	}
	config.Status.SetCondition(appsv1.DeploymentCondition{
		Type: appsv1.DeploymentImageHeldBack, Status: corev1.ConditionTrue, Reason: "Undone", Message: revision.OneLine(triggers.HeldBackMessage(config, tags)),
	}, now)
}
