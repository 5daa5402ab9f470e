package simulation

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dc-apiserver/dc-apiserver/pkg/controller/configcopy"
	"github.com/dc-apiserver/dc-apiserver/pkg/copyclient"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
	"github.com/dc-apiserver/dc-apiserver/pkg/serverkey"
)

// settings is the ConfigMap that the template uses.
const settings = "settings"

// sourceStore has only ConfigMaps.
type sourceStore struct{ *process }

func fixedKey(context.Context) (serverkey.Key, error) { return serverkey.Key("key"), nil }

func (s sourceStore) Get(_ context.Context, _ string, object references.Object) (*configcopy.Content, error) {
	found, err := lookUp(s.configMaps, object.Name, "")
	if err != nil {
		return nil, err
	}
	return new(*found), nil
}

func (s sourceStore) Create(_ context.Context, _ references.Kind, content *configcopy.Content) error {
	return s.write(func() error {
		s.note("%s: copies %s to %s", s.name, content.Text, content.Name)
		s.configMaps = put(s.configMaps, content, false)
		return nil
	})
}

func (sourceStore) MayCreate(context.Context, string, string, references.Kind) (bool, error) {
	return false, nil
}

func (s sourceStore) List(context.Context, types.NamespacedName) (found []copyclient.Copy, _ error) {
	for _, content := range s.configMaps {
		found = append(found, copyclient.Copy{Kind: references.ConfigMap, ObjectMeta: content.ObjectMeta})
	}
	return found, nil
}

func (s sourceStore) UpdateMetadata(_ context.Context, _, next copyclient.Copy) error {
	return s.write(func() error {
		stored, _ := find(s.configMaps, next.Name)
		s.configMaps = put(s.configMaps, &configcopy.Content{ObjectMeta: next.ObjectMeta, Text: stored.Text}, false)
		return nil
	})
}

func (s sourceStore) Delete(_ context.Context, object copyclient.Copy) error {
	return s.write(func() error {
		s.note("%s: deletes the ConfigMap %s", s.name, object.Name)
		if object.Name == settings || s.cache.Config(key).UID == s.config.UID && s.usesCopy(object.Name) {
			s.violate("the ConfigMap %s is deleted while it is in use", object.Name)
		}
		s.configMaps = put(s.configMaps, &configcopy.Content{ObjectMeta: object.ObjectMeta}, true)
		return nil
	})
}

func copyOf(rc *corev1.ReplicationController) string {
	return rc.Spec.Template.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name
}

func (w *world) usesCopy(name string) bool {
	return slices.ContainsFunc(w.revisions(), func(r *revision.Revision) bool { return copyOf(r.ReplicationController) == name })
}

// editSettings gives the source one of a few values, so that equal data comes back.
func (w *world) editSettings() {
	value := pick(w, "a", "b", "c")
	w.note("user: sets the ConfigMap to %s", value)
	w.configMaps = put(w.configMaps, &configcopy.Content{ObjectMeta: metav1.ObjectMeta{Name: settings}, Text: map[string]string{"mode": value}}, false)
}

// checkCopy judges a revision as it is created: it has the source's data, or for an undo the data that it goes back to.
func (p *process) checkCopy(rc *corev1.ReplicationController) {
	if !p.hasCopies || !p.owns(rc) {
		return
	}
	a, from := p.attempts[rc.UID], settings
	if earlier := p.revisions().Get(change.Of(a.config).BackTo); earlier != nil && revision.SameTemplate(a.config, p.attempts[earlier.UID].config) {
		from = copyOf(earlier.ReplicationController)
	} else if change.Of(a.config).BackTo > 0 {
		return // The cache may still have shown the revision that has been pruned.
	}
	want, _ := find(p.configMaps, from)
	if got, _ := find(p.configMaps, copyOf(rc)); got == nil || got.Name == settings || !maps.Equal(got.Text, want.Text) {
		p.violate("%s gets the ConfigMap %+v, want a copy of %v", rc.Name, got, want.Text)
	}
}

func (w *world) checkNoCopyIsLeft() {
	values := sets.New[string]()
	for _, content := range w.configMaps {
		if content.Name == settings {
			continue
		}
		if !w.usesCopy(content.Name) || values.Has(content.Text["mode"]) {
			w.violate("the copy %s is unused, or the second of its data", content.Name)
		}
		values.Insert(content.Text["mode"])
	}
}
