package records

import (
	"context"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"
)

const (
	// pageSize bounds how many undecoded records are in memory at once.
	pageSize = 500
	// latestVersion in a continue token asks for the rest of a list as it is now.
	latestVersion = -1
)

// page is a list of served objects, up to the client's limit.
type page struct {
	objects []runtime.Object
	version uint64
	// last is the last object that was looked at, if more records follow it.
	last *location
}

// GetList lists at the host's current version, or at an exact one. It filters in this process, because payloads are opaque to the host.
func (s *Store) GetList(ctx context.Context, key string, options storage.ListOptions, list runtime.Object) error {
	scope, err := s.locate(key, options.Recursive)
	if err != nil {
		return err
	}
	prefix := s.key(scope)
	version, startKey, err := storage.ValidateListOptions(prefix, s.versioner, options)
	if err != nil {
		return err
	}
	query, err := s.firstQuery(scope, version, strings.TrimPrefix(startKey, prefix))
	if err != nil {
		return err
	}
	found, err := s.readPage(ctx, scope, query, options.Predicate)
	if apierrors.IsResourceExpired(err) && startKey != "" {
		return expiredContinue(err, startKey, prefix)
	}
	if err != nil {
		return err
	}
	if err := s.Definition.check(ctx); err != nil {
		return err
	}
	if err := s.checkNotAhead(ctx, options.ResourceVersion, found.version); err != nil {
		return err
	}
	var token string
	if found.last != nil {
		if token, err = storage.EncodeContinue(s.key(*found.last)+"\x00", prefix, int64(found.version)); err != nil {
			return err
		}
	}
	if err := meta.SetList(list, found.objects); err != nil {
		return err
	}
	return s.versioner.UpdateList(list, found.version, token, nil)
}

// firstQuery turns a client's list request into one for the host. Our continue tokens name a served object,
// because the watch cache issues them too. So this builds the host's token for that object's record.
func (s *Store) firstQuery(scope location, version int64, start string) (query metav1.ListOptions, err error) {
	if scope.Name != "" {
		query.FieldSelector = nameSelector(s.recordID(scope).Name)
	}
	if start == "" {
		if version > 0 {
			query.ResourceVersion, query.ResourceVersionMatch = strconv.FormatInt(version, 10), metav1.ResourceVersionMatchExact
		}
		return query, nil
	}
	if version == 0 {
		version = latestVersion
	}
	nameAt := strings.Index(start, "/") + 1
	query.Continue, err = storage.EncodeContinue("/"+start[:nameAt]+s.recordID(location{Name: start[nameAt:]}).Name, "/", version)
	return query, err
}

func (s *Store) readPage(ctx context.Context, scope location, query metav1.ListOptions, predicate storage.SelectionPredicate) (found page, err error) {
	query.Limit = pageSize
	if predicate.Limit > 0 && predicate.Empty() {
		// Ask for one more, to learn whether the list continues.
		query.Limit = min(predicate.Limit+1, pageSize)
	}
	var last location
	for {
		list, err := s.Definition.records.list(ctx, scope.Namespace, query)
		if err != nil {
			return page{}, s.translateError(ctx, err, scope)
		}
		if found.version, err = s.versioner.ParseResourceVersion(list.Metadata.ResourceVersion); err != nil {
			return page{}, err
		}
		for i := range list.Items {
			at, ours := s.locationOf(&list.Items[i])
			if !ours {
				continue
			}
			if predicate.Limit > 0 && int64(len(found.objects)) == predicate.Limit {
				found.last = &last
				return found, nil
			}
			item, err := s.unpack(ctx, at, &list.Items[i])
			if err != nil {
				return page{}, err
			}
			matches, err := predicate.Matches(item.object)
			if err != nil {
				return page{}, err
			}
			if last = at; matches {
				s.Compact(item.object)
				found.objects = append(found.objects, item.object)
			}
		}
		if list.Metadata.Continue == "" {
			return found, nil
		}
		query = metav1.ListOptions{FieldSelector: query.FieldSelector, Limit: min(2*query.Limit, pageSize), Continue: list.Metadata.Continue}
	}
}

// expiredContinue returns a 410 with a token that continues the list at the latest version, as kube-apiserver does after a compaction.
func expiredContinue(fromHost error, startKey, prefix string) error {
	token, err := storage.EncodeContinue(startKey, prefix, latestVersion)
	if err != nil {
		return err
	}
	expired := apierrors.NewResourceExpired(fromHost.Error())
	expired.ErrStatus.Continue = token
	return expired
}
