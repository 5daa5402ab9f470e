package traffic

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/traffic"
	"github.com/dc-apiserver/dc-apiserver/pkg/restore"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// handBackUnused hands back the user's objects that no rollout steers, and returns the Services of revisions.
func (p *pass) handBackUnused(ctx context.Context) (own []*unstructured.Unstructured, _ error) {
	for _, object := range p.cluster.Labelled(p.key) {
		found, err := p.cluster.Get(ctx, p.key.Namespace, object)
		switch {
		case apierrors.IsNotFound(err):
			continue
		case err != nil:
			return nil, err
		}

		u := asUserObject(found)
		restored := isRestoredOwnService(found) || u.record.UID != u.GetUID() && (u.record.UID != "" || restore.Labelled(u))
		switch left := u.GetCreationTimestamp().Add(restore.LongestWait).Sub(p.Now); {
		case u.steeredBy() != p.key.Name:
		case restored && left > 0 && p.cache.Config(p.key) == nil:
			// Its config may be restored next. Handed back, it would send requests to a revision that awaits approval.
			p.recheckAfter(left)
		case u.record.Config == "" && isService(found) && traffic.IsOwnService(found), isRestoredOwnService(found):
			own = append(own, found)
		case p.answer.Steers() && cmp.Or(u.record.Revision, p.canary.Name) == p.canary.Name:
		default:
			if err := p.release(ctx, u); err != nil {
				return nil, err
			}
		}
	}
	return own, nil
}

// release hands an object back, if the config steers it.
func (p *pass) release(ctx context.Context, u *userObject) error {
	if u.steeredBy() != p.key.Name {
		return nil
	}
	return p.unlessStuck(u, u.handBack(ctx, p.cluster))
}

// isRefusal includes the error of an admission webhook that does not answer.
func isRefusal(err error) bool { return apierror.IsRefusal(err) || apierrors.IsInternalError(err) }

// unlessStuck drops a refusal to hand an object back, and has this pass lead its requests to the pods that serve:
// see sweepOwnServices for a route, and endpointLabelFor for a Service. A pin by the revision's own label cannot be led elsewhere.
func (p *pass) unlessStuck(u *userObject, err error) error {
	if !isRefusal(err) || u.isPinnedBy(revision.PodRevisionLabel) {
		return err
	}
	if u.record.Config != "" {
		p.stuck = append(p.stuck, u)
		p.except(u.record.Revision, "the %s has yet to be handed back: %v", u, err)
	}
	p.recheckAfter(userRecheck)
	return nil
}

// isStuckOn reports whether an object that cannot be handed back was steered for this revision.
func (p *pass) isStuckOn(revisionName string) bool {
	return slices.ContainsFunc(p.stuck, func(u *userObject) bool { return u.record.Revision == revisionName })
}

// sweepOwnServices deletes the Services of revisions that are out of use. One that a stuck object may lead to selects all Ready pods instead.
// Without allHandedBack, a route that this pass has not seen may still need its Service.
func (p *pass) sweepOwnServices(ctx context.Context, services []*unstructured.Unstructured, allHandedBack bool) (err error) {
	for _, own := range services {
		switch {
		case p.isStuckOn(own.GetName()):
			err = errors.Join(err, p.editService(ctx, own, func(service *corev1.Service) {
				delete(service.Annotations, unusedAnnotation)
				service.Spec.Selector, service.Spec.PublishNotReadyAddresses = traffic.Selector{revision.PodConfigLabel: p.key.Name}, false
			}))
		case allHandedBack && (p.canary == nil || own.GetName() != p.canary.Name):
			err = errors.Join(err, p.retire(ctx, own))
		}
	}
	return err
}
