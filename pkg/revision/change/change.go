// Package change reads and writes what the server notes on a config about the change behind its latest rollout.
// A revision keeps the note as a part of its config.
package change

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// Change is the value of extension.ChangeAnnotation.
type Change struct {
	// Config is the NAMESPACE/NAME of the config that the note was written on. It tells a restore from a copy.
	Config string `json:"config,omitempty"`
	// Revision is the number of the revision that the change makes. A later one is a trigger's.
	Revision int64 `json:"revision"`
	// By is the authenticated user.
	By string `json:"by,omitempty"`
	// Tagged says that By has only moved the tag of an image trigger.
	Tagged bool `json:"tagged,omitempty"`
	// BackTo is the number of the revision that an undo returns to, and Now says that it skips all it can.
	BackTo int64 `json:"backTo,omitempty"`
	Now    bool  `json:"now,omitempty"`
	// MayApprove says that the user behind an `undo --now` has the right to approve.
	MayApprove bool `json:"mayApprove,omitempty"`
	// Reason is what the user gave for an undo.
	Reason string `json:"reason,omitempty"`
}

// Of returns the change behind the config's latest version, or the zero value.
func Of(config *appsv1.DeploymentConfig) Change {
	var noted Change
	if json.Unmarshal([]byte(config.Annotations[extension.ChangeAnnotation]), &noted) != nil || noted.Revision < config.Status.LatestVersion {
		return Change{}
	}
	return noted
}

// MayBeOwn reports whether the config has a note that was not written on another config. Older notes do not say.
func MayBeOwn(config *appsv1.DeploymentConfig) bool {
	var noted Change
	err := json.Unmarshal([]byte(config.Annotations[extension.ChangeAnnotation]), &noted)
	return err == nil && (noted.Config == "" || noted.Config == nameOf(config))
}

func nameOf(config *appsv1.DeploymentConfig) string { return config.Namespace + "/" + config.Name }

// NoteOn stores the change.
func (c Change) NoteOn(config *appsv1.DeploymentConfig) {
	c.Config = nameOf(config)
	encoded, err := json.Marshal(c)
	utilruntime.Must(err) // Strings and numbers always encode.
	metav1.SetMetaDataAnnotation(&config.ObjectMeta, extension.ChangeAnnotation, string(encoded))
}

// Keep gives a user's new form of the config the stored note, whatever that form says.
func Keep(config, old *appsv1.DeploymentConfig) {
	delete(config.Annotations, extension.ChangeAnnotation)
	if stored, set := old.Annotations[extension.ChangeAnnotation]; set {
		metav1.SetMetaDataAnnotation(&config.ObjectMeta, extension.ChangeAnnotation, stored)
	}
}
