package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/klog/v2"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/writebudget"
	"github.com/dc-apiserver/dc-apiserver/pkg/notify"
	"github.com/dc-apiserver/dc-apiserver/pkg/version"
)

const (
	// outboxLabel marks the ConfigMaps in the server's namespace that hold an outbox, under outboxKey.
	outboxLabel = extension.Prefix + "outbox"
	outboxKey   = "outbox.json"
	// storeDelay lets one write cover several events and their delivery. A new leader derives again what has not been stored.
	storeDelay = time.Second
	// maxSeen exceeds the events that the recent revisions of a config can have.
	maxSeen = 500
)

// outbox is what a config's receivers have yet to get. It is kept where tenants cannot change it, and outlasts the config.
type outbox struct {
	Config types.NamespacedName `json:"config"`
	// SeenAt is when the last event was added to Seen.
	Seen    []seen    `json:"seen"`
	SeenAt  time.Time `json:"seenAt"`
	Pending []pending `json:"pending,omitempty"`

	lanes map[notify.Receiver]*lane
	// stored is what the ConfigMap has, and unstoredSince when the outbox was first found to differ.
	stored        string
	unstoredSince time.Time
}

type pending struct {
	notify.Event
	QueuedAt time.Time         `json:"queuedAt"`
	To       []notify.Receiver `json:"to"`
}

// seen has the start of the ID of each event that was considered for a receiver, oldest first.
type seen struct {
	notify.Receiver
	IDs []string `json:"ids"`
}

// see reports whether the event is new to the receiver.
func (o *outbox) see(receiver notify.Receiver, id string, now time.Time) bool {
	at := slices.IndexFunc(o.Seen, func(s seen) bool { return s.Receiver == receiver })
	if at < 0 {
		at, o.Seen = len(o.Seen), append(o.Seen, seen{Receiver: receiver})
	}
	ids, short := o.Seen[at].IDs, id[:13]
	if slices.Contains(ids, short) {
		return false
	}
	ids = append(ids, short)
	o.Seen[at].IDs, o.SeenAt = ids[max(len(ids)-maxSeen, 0):], now
	return true
}

func (o *outbox) receivers() (all []notify.Receiver) {
	for _, p := range o.Pending {
		for _, receiver := range p.To {
			if !slices.Contains(all, receiver) {
				all = append(all, receiver)
			}
		}
	}
	return all
}

func (o *outbox) nextFor(receiver notify.Receiver) *pending {
	for i := range o.Pending {
		if slices.Contains(o.Pending[i].To, receiver) {
			return &o.Pending[i]
		}
	}
	return nil
}

func (o *outbox) remove(id string, receiver notify.Receiver) {
	if at := slices.IndexFunc(o.Pending, func(p pending) bool { return p.ID == id && slices.Contains(p.To, receiver) }); at >= 0 {
		o.Pending[at].To = slices.DeleteFunc(o.Pending[at].To, func(r notify.Receiver) bool { return r == receiver })
	}
	o.Pending = slices.DeleteFunc(o.Pending, func(p pending) bool { return len(p.To) == 0 })
}

// name has a dot between namespace and config, since a namespace's name has none.
func (o *outbox) name() string { return "outbox." + o.Config.Namespace + "." + o.Config.Name }

func (c *Controller) load(ctx context.Context) error {
	list, err := c.Host.CoreV1().ConfigMaps(c.Namespace).List(ctx, metav1.ListOptions{LabelSelector: outboxLabel})
	if err != nil {
		return fmt.Errorf("reading the outboxes of notifications: %w", err)
	}
	for _, item := range list.Items {
		box := &outbox{stored: item.Data[outboxKey]}
		if err := json.Unmarshal([]byte(box.stored), box); err != nil {
			klog.FromContext(ctx).Error(err, "Ignoring an outbox that cannot be read", "configMap", item.Name)
			continue
		}
		c.outboxes.Set(box.Config, box)
		c.countPending(box.Config.Namespace, len(box.Pending))
		c.loop.Add(box.Config)
	}
	return nil
}

// store writes the outbox once it has differed for storeDelay. It deletes one whose events are delivered and can no longer be derived.
func (c *Controller) store(ctx context.Context, box *outbox) (time.Duration, error) {
	configMaps, now := c.Host.CoreV1().ConfigMaps(c.Namespace), c.Cache.Now()
	if box.SeenAt.IsZero() {
		return 0, nil
	}
	c.outboxes.Set(box.Config, box)
	if len(box.Pending) == 0 && now.Sub(box.SeenAt) > notify.Horizon && !c.hasRecentRollout(box.Config) {
		err := apierror.IgnoreNotFound(configMaps.Delete(ctx, box.name(), metav1.DeleteOptions{}))
		if err == nil {
			c.outboxes.Forget(box.Config)
		}
		return 0, err
	}
	encoded, err := json.Marshal(box)
	if err != nil || string(encoded) == box.stored {
		return notify.Horizon + time.Minute, err
	}
	box.unstoredSince = cmp.Or(box.unstoredSince, now)
	if left := box.unstoredSince.Add(storeDelay).Sub(now); left > 0 {
		return left, nil
	}
	content := corev1apply.ConfigMap(box.name(), c.Namespace).WithLabels(map[string]string{outboxLabel: "true"}).WithData(map[string]string{outboxKey: string(encoded)})
	// Tenants can bring about events at will, so these writes have no milestone.
	err = c.Budget.Do(writebudget.Write{Namespace: box.Config.Namespace, Object: types.UID(box.name()), Bytes: len(encoded)}, func() error {
		_, err := configMaps.Apply(ctx, content, metav1.ApplyOptions{FieldManager: version.Component, Force: true})
		return err
	})
	if err == nil {
		box.stored, box.unstoredSince = string(encoded), time.Time{}
	}
	return notify.Horizon + time.Minute, err
}
