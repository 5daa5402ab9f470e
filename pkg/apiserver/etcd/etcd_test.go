package etcd

import (
	"fmt"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
)

func TestDefragmentShrinksTheFileAndASecondServerIsRefused(t *testing.T) {
	dir := t.TempDir()
	server, err := Start(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	if _, err := Start(t.Context(), dir); !strings.Contains(fmt.Sprint(err), "another server") {
		t.Errorf("a second server on the folder gets %v", err)
	}

	client, err := clientv3.New(clientv3.Config{Endpoints: []string{server.Endpoint}})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	var last *clientv3.PutResponse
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
