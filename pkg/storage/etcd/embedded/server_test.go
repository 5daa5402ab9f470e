package embedded

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/wait"
)

func startWithClient(t *testing.T, dir string, quota int64) (*Server, *clientv3.Client) {
	server, err := start(t.Context(), dir, quota)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{server.Endpoint}, Logger: zap.NewNop()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return server, client
}

func TestTakesWritesAgainAfterReachingItsQuota(t *testing.T) {
	_, client := startWithClient(t, t.TempDir(), 8<<20)
	put := func(ctx context.Context) error {
		_, err := client.Put(ctx, "key", strings.Repeat("x", 1<<18))
		return err
	}
	var err error
	for err == nil {
		err = put(t.Context())
	}
	if !errors.Is(err, rpctypes.ErrNoSpace) {
		t.Fatal(err)
	}
	if err := wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, time.Minute, false, func(ctx context.Context) (bool, error) { return put(ctx) == nil, nil }); err != nil {
		t.Fatalf("it still refuses writes: %v", err)
	}
}

func TestKeepsFewLogEntriesInMemory(t *testing.T) {
	_, client := startWithClient(t, t.TempDir(), quotaBytes)
	const writes, size = 600, 200 << 10
	for range writes {
		if _, err := client.Put(t.Context(), "key", strings.Repeat("x", size)); err != nil {
			t.Fatal(err)
		}
	}
	var memory runtime.MemStats
	runtime.GC()
	if runtime.ReadMemStats(&memory); memory.HeapAlloc > writes*size/2 {
		t.Errorf("the heap has %d MiB after writes of %d MiB", memory.HeapAlloc>>20, writes*size>>20)
	}
}

func TestDefragmentShrinksTheFileAndASecondServerIsRefused(t *testing.T) {
	dir := t.TempDir()
	server, client := startWithClient(t, dir, quotaBytes)
	if _, err := Start(t.Context(), dir); !strings.Contains(fmt.Sprint(err), "another server") {
		t.Errorf("a second server on the folder gets %v", err)
	}

	var (
		last *clientv3.PutResponse
		err  error
	)
	for range 40 {
		if last, err = client.Put(t.Context(), "key", strings.Repeat("x", 1<<18)); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := client.Compact(t.Context(), last.Header.Revision, clientv3.WithCompactPhysical()); err != nil {
		t.Fatal(err)
	}
	backend := server.etcd.Server.Backend()
	// Pages count as free only after a later commit.
	for range 3 {
		if _, err := client.Put(t.Context(), "other", ""); err != nil {
			t.Fatal(err)
		}
		backend.ForceCommit()
	}
	if err := server.defragment(1 << 30); err != nil || backend.Size() < 8<<20 {
		t.Errorf("for too small a gain, the file went to %d bytes: %v", backend.Size(), err)
	}
	if err := server.defragment(1 << 20); err != nil || backend.Size() > 2<<20 {
		t.Errorf("the file still has %d bytes: %v", backend.Size(), err)
	}
}
