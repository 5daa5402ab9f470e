package backup

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"sync"

	"k8s.io/klog/v2"

	"github.com/dc-apiserver/dc-apiserver/pkg/storage/configstore"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/handover"
)

// maxBackupBytes is the embedded etcd's quota, and room for the checksum.
const maxBackupBytes = 8<<30 + 1<<20

// Service saves and restores a store that is serving.
type Service struct {
	Installation handover.Installation
	Configs      configstore.Store
	Optional     configstore.Optional
	// Intact fails if the store has lost its data. A backup of what is left would be incomplete.
	Intact  func(context.Context) error
	Backend configstore.Backend

	// busy allows one command at a time, because each starts an etcd.
	busy sync.Mutex
}

func (s *Service) save(response http.ResponseWriter, request *http.Request) {
	s.busy.Lock()
	defer s.busy.Unlock()
	ctx, body := request.Context(), &countingWriter{ResponseWriter: response}
	content, err := s.content(ctx)
	if err == nil {
		err = write(ctx, body, s.Backend, content)
	}
	if err != nil && body.written > 0 {
		klog.FromContext(ctx).Error(err, "Cannot finish a backup")
		panic(http.ErrAbortHandler) // The status code is already sent, so abort the response to tell the client.
	}
	if err != nil {
		http.Error(response, err.Error(), http.StatusInternalServerError)
	}
}

func (s *Service) content(ctx context.Context) (content Content, err error) {
	if content.Cluster, err = s.Installation.ClusterUID(ctx); err != nil {
		return content, err
	}
	if content.Configs, err = s.Configs.List(ctx); err != nil {
		return content, err
	}
	if content.Optional, err = s.Optional.List(ctx); err != nil {
		return content, err
	}
	return content, s.Intact(ctx)
}

func (s *Service) restore(response http.ResponseWriter, request *http.Request) {
	s.busy.Lock()
	defer s.busy.Unlock()
	ctx, report := request.Context(), &bytes.Buffer{}
	content, err := Read(ctx, http.MaxBytesReader(response, request.Body, maxBackupBytes), s.Backend)
	if err != nil {
		http.Error(response, err.Error(), http.StatusBadRequest)
		return
	}
	cluster, err := s.Installation.ClusterUID(ctx)
	if err = cmp.Or(err, s.Intact(ctx)); err == nil {
		// Restore image streams first. Otherwise the configs' image triggers would fall back to the registries in the meantime.
		err = s.Optional.Each(func(store configstore.ResourceStore) error {
			return restoreMissing(ctx, content.Optional[store.Resource], content.Cluster == cluster, store, report)
		})
	}
	if err == nil {
		err = restore(ctx, content, content.Cluster == cluster, s.Configs, report)
	}
	if err != nil {
		http.Error(response, err.Error(), http.StatusInternalServerError)
		return
	}
	_, _ = report.WriteTo(response) // This fails only if the client has disconnected.
}

type countingWriter struct {
	http.ResponseWriter
	written int
}

func (w *countingWriter) Write(data []byte) (int, error) {
	w.written += len(data)
	return w.ResponseWriter.Write(data)
}
