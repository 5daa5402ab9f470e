package records

import (
	"context"
	cryptorand "crypto/rand"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apiserver/pkg/storage"
)

// A consistent list asks for the current version and waits until the watch cache has reached it.

// GetCurrentResourceVersion returns a version that is no older than any write so far.
func (s *Store) GetCurrentResourceVersion(ctx context.Context) (uint64, error) {
	list, err := s.Definition.listProgressRecord(ctx)
	if err != nil {
		return 0, s.translateError(ctx, err, location{})
	}
	return s.versioner.ParseResourceVersion(list.Metadata.ResourceVersion)
}

// RequestWatchProgress writes the progress record, whose event becomes a bookmark. The host sends bookmarks only once a minute.
func (s *Store) RequestWatchProgress(ctx context.Context) error {
	records, progressRecord, content := s.Definition.records, s.Definition.progressRecord, payload{Data: cryptorand.Text()}
	err := records.patch(ctx, progressRecord, content)
	if apierrors.IsNotFound(err) {
		_, err = records.put(ctx, newRecord(progressRecord, content))
	}
	return err
}

// checkNotAhead fails if a client asks for a resource version that the host has not reached. known is one that it has reached.
func (s *Store) checkNotAhead(ctx context.Context, asked string, known uint64) error {
	minimum, err := s.versioner.ParseResourceVersion(asked)
	if err != nil {
		return apierrors.NewBadRequest("invalid resource version: " + err.Error())
	}
	if minimum <= known {
		return nil
	}
	current, err := s.GetCurrentResourceVersion(ctx)
	if err == nil && minimum > current {
		return storage.NewTooLargeResourceVersionError(minimum, current, 0)
	}
	return err
}

// listProgressRecord is the cheapest consistent list of records.
func (d *Definition) listProgressRecord(ctx context.Context) (*recordList, error) {
	return d.records.list(ctx, d.progressRecord.Namespace, metav1.ListOptions{FieldSelector: nameSelector(d.progressRecord.Name)})
}

func nameSelector(name string) string {
	return fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()
}
