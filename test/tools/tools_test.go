package tools

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"
)

const program = "#!/bin/sh\necho hello\n"

func packed(t *testing.T) string {
	t.Helper()
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	err := files.AddFS(fstest.MapFS{"README": {Data: []byte("other")}, "linux/hello": {Data: []byte(program)}})
	if err := errors.Join(err, files.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return archive.String()
}

func TestFindDownloadsWhereCondaIsMissing(t *testing.T) {
	sum := func(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }
	archive := packed(t)
	for name, test := range map[string]struct{ content, sums, member, wantError string }{
		"bare program":   {content: program, sums: sum(program)},
		"archive":        {content: archive, member: "linux/hello", sums: "00  other.tar.gz\n" + sum(archive) + "  hello\n"},
		"wrong checksum": {content: program + "rm x", sums: sum(program), wantError: "checksum"},
		"not listed":     {content: program, sums: sum(program) + "  other", wantError: "checksum"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.FileServerFS(fstest.MapFS{
				"hello": {Data: []byte(test.content)}, "sums": {Data: []byte(test.sums)},
			}))
			defer server.Close()
			t.Setenv("PATH", "")
			t.Setenv("HOME", t.TempDir())
			t.Setenv("XDG_CACHE_HOME", t.TempDir())
			catalog["hello"] = source{conda: "hello=1", release: release{server.URL + "/hello", server.URL + "/sums", test.member}}
			defer delete(catalog, "hello")

			found, err := Find(t.Context(), "hello")
			if test.wantError != "" {
				if err == nil || !strings.Contains(err.Error(), test.wantError) || !strings.Contains(err.Error(), "DC_TOOL_HELLO") {
					t.Fatalf("got %v, want an error about the %s, with advice", err, test.wantError)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			if output, err := exec.CommandContext(t.Context(), found).Output(); err != nil || string(output) != "hello\n" {
				t.Fatalf("running it gave %q, %v", output, err)
			}
			server.Close()
			if again, err := Find(t.Context(), "hello"); err != nil || again != found {
				t.Fatalf("the second call gave %q, %v; want the cached %q", again, err, found)
			}
		})
	}
}

func TestFindPrefersTheSetting(t *testing.T) {
	t.Setenv("DC_TOOL_KUBE_APISERVER", "/bin/sh")
	if found, err := Find(t.Context(), "kube-apiserver"); err != nil || found != "/bin/sh" {
		t.Fatalf("got %q, %v", found, err)
	}
}
