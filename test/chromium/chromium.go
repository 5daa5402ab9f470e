// Package chromium starts a headless browser and `kubectl dc dashboard`, for the browser tests and the benchmark.
package chromium

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

// Start returns the context of a browser. chromedp.NewContext opens a tab in it.
func Start(ctx context.Context) (_ context.Context, stop func(), _ error) {
	var path string
	for _, name := range []string{os.Getenv("CHROMIUM"), "chromium", "google-chrome", "chromium-browser"} {
		found, _ := exec.LookPath(name)
		path = cmp.Or(path, found)
	}
	if path == "" {
		return nil, nil, errors.New("this needs Chromium or Chrome; install the package chromium, or set CHROMIUM to the program")
	}
	// chromedp turns the sandbox off only for root.
	allocator, stopAllocator := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(2*time.Minute))...)
	browser, stopBrowser := chromedp.NewContext(allocator)
	return browser, func() { stopBrowser(); stopAllocator() }, chromedp.Do(browser)
}

// Dashboard runs the plugin until the context ends, and returns the address that it prints.
func Dashboard(ctx context.Context, args ...string) (string, error) {
	bin, err := localcluster.Build()
	if err != nil {
		return "", err
	}
	var complaints bytes.Buffer
	command := exec.CommandContext(ctx, filepath.Join(bin, "kubectl-dc"), append([]string{"dashboard"}, args...)...)
	command.Stderr = &complaints
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return "", err
	}
	address, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		return "", fmt.Errorf("kubectl dc dashboard: %w: %s", command.Wait(), &complaints)
	}
	go func() { _ = command.Wait() }() // It is killed.
	return strings.TrimSpace(address), nil
}
