package ownership

import (
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

func TestProtectionThroughALife(t *testing.T) {
	config := &appsv1.DeploymentConfig{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: "first"}}
	namesake := &appsv1.DeploymentConfig{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: "second"}}
	dependent, now := &metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{Kind: "Application", UID: "theirs"}}}, time.Now()
	type facts struct{ Belongs, Protected, Orphaned, LeftBehindForNamesake, Due bool }
	expect := func(when string, want facts) {
		t.Helper()
		due, _ := ProtectionDue(dependent, config, now)
		if got := (facts{BelongsTo(dependent, config), Protected(dependent), Orphaned(dependent), LeftBehind(dependent, namesake), due}); got != want {
			t.Errorf("%s: got %+v, want %+v", when, got, want)
		}
	}
	dropController := func() {
		dependent.OwnerReferences = slices.DeleteFunc(dependent.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == config.UID })
	}

	expect("at first", facts{Orphaned: true, Due: true})
	Protect(dependent, config, "namespace")
	expect("protected", facts{Belongs: true, Protected: true, LeftBehindForNamesake: true})
	dropController()
	expect("after an uninstall", facts{Belongs: true, Protected: true, LeftBehindForNamesake: true, Due: true})
	Unprotect(dependent, config, now)
	expect("during a deletion", facts{Belongs: true})
	now = now.Add(deletionTime)
	expect("after a deletion that failed", facts{Belongs: true, Due: true})
	Unprotect(dependent, config, now)
	dropController()
	expect("orphaned by a deletion", facts{Orphaned: true})
	if due, _ := ProtectionDue(dependent, namesake, now); !due {
		t.Error("a new config has to wait for the old one's deletion")
	}
	Protect(dependent, config, "namespace")
	if Disown(dependent); len(dependent.OwnerReferences) != 1 || dependent.OwnerReferences[0].UID != "theirs" || len(dependent.Annotations) > 0 {
		t.Errorf("disowned, it is %+v", dependent)
	}
}
