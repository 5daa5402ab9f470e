package tools

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// release is an official download of a program.
type release struct {
	url string
	// checksums is a file in the format of sha256sum, or one that holds a bare sum.
	checksums string
	// member is the program's path inside a .tar.gz, or empty if the download is the program itself.
	member string
}

func (r release) download(ctx context.Context, target string) error {
	sums, err := fetch(ctx, r.checksums)
	if err != nil {
		return err
	}
	content, err := fetch(ctx, r.url)
	if err != nil {
		return err
	}
	if got, want := fmt.Sprintf("%x", sha256.Sum256(content)), sumOf(string(sums), path.Base(r.url)); got != want {
		return fmt.Errorf("%s has the checksum %s, but %s gives %q", r.url, got, r.checksums, want)
	}
	if r.member != "" {
		if content, err = extract(content, r.member); err != nil {
			return fmt.Errorf("reading %s from %s: %w", r.member, r.url, err)
		}
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o750); err != nil {
		return err
	}
	if err := os.WriteFile(target+".partial", content, 0o755); err != nil {
		return err
	}
	return os.Rename(target+".partial", target)
}

func sumOf(sums, file string) string {
	for line := range strings.Lines(sums) {
		if words := strings.Fields(line); len(words) == 1 || len(words) == 2 && words[1] == file {
			return words[0]
		}
	}
	return ""
}

func fetch(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", address, response.Status)
	}
	return io.ReadAll(response.Body)
}

func extract(archive []byte, member string) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		if err != nil {
			return nil, err
		}
		if header.Name == member {
			return io.ReadAll(files)
		}
	}
}
