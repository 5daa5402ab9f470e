package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/dc-apiserver/dc-apiserver/pkg/storage/etcd/embedded"
)

// Save writes a backup of the server that runs on this data folder.
func Save(ctx context.Context, dataDir string, out io.Writer) error {
	socket, err := os.ReadFile(filepath.Join(dataDir, controlFile))
	if errors.Is(err, fs.ErrNotExist) {
		return embedded.Save(ctx, dataDir, out)
	}
	if err != nil {
		return err
	}
	return call(ctx, string(socket), http.MethodGet, nil, out)
}

// Restore sends a backup to the server that runs on this data folder. For an embedded etcd, it stages the backup for the next start.
func Restore(ctx context.Context, dataDir string, in io.Reader, report io.Writer) error {
	socket, err := os.ReadFile(filepath.Join(dataDir, controlFile))
	if errors.Is(err, fs.ErrNotExist) {
		if err = embedded.Stage(dataDir, in); err == nil {
			_, err = fmt.Fprintln(report, "The backup is sound. Restart the server to start from it.")
		}
		return err
	}
	if err != nil {
		return err
	}
	return call(ctx, string(socket), http.MethodPut, in, report)
}

func call(ctx context.Context, socket, method string, in io.Reader, out io.Writer) error {
	client := http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}}
	request, err := http.NewRequestWithContext(ctx, method, "http://localhost/", in)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("the server takes snapshot commands only while it is ready: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reason, err := io.ReadAll(response.Body)
		return errors.Join(errors.New(strings.TrimSpace(string(reason))), err)
	}
	_, err = io.Copy(out, response.Body)
	return err
}
