package cache

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
)

const revisionsPerPage = 500

// listInPages lists revisions in pages, and packs each page before it reads the next. If the host has no streaming lists,
// an informer would otherwise hold every revision unpacked at once.
func (w *Watcher) listInPages(source *toolscache.ListWatch) toolscache.ListerWatcher {
	return &toolscache.ListWatch{
		WatchFuncWithContext: source.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			for all := (&metainternalversion.List{}); ; {
				// Set no resourceVersion: the host ignores the limit of a list at resourceVersion 0.
				answer, err := source.ListWithContext(ctx, metav1.ListOptions{Limit: revisionsPerPage, Continue: all.Continue})
				if err != nil {
					return nil, err
				}
				page := answer.(*corev1.ReplicationControllerList)
				for _, rc := range page.Items {
					kept, err := w.Shrink(Revision, &rc)
					if err != nil {
						return nil, err
					}
					all.Items = append(all.Items, kept)
				}
				if all.ListMeta = page.ListMeta; all.Continue == "" {
					return all, nil
				}
			}
		},
	}
}
