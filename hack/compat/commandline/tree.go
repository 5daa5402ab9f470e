package commandline

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const packageDir = "hack/compat/commandline"

// Breaks lists the command lines that the released tree takes, and the current one refuses or reads differently.
func Breaks(ctx context.Context, releasedDir, currentDir string) ([]string, error) {
	scratch, err := os.MkdirTemp("", "dc-compat-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)

	// The release lacks the describe command, so a build overlay lends it the current one.
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for _, file := range []string{"command.go", "describe/main.go"} {
		overlay.Replace[filepath.Join(releasedDir, packageDir, file)] = filepath.Join(currentDir, packageDir, file)
	}
	encoded, err := json.Marshal(overlay)
	if err != nil {
		return nil, err
	}
	overlayFile := filepath.Join(scratch, "overlay.json")
	if err := os.WriteFile(overlayFile, encoded, 0o600); err != nil {
		return nil, err
	}

	released, err := describeTree(ctx, releasedDir, overlayFile)
	if err != nil {
		return nil, err
	}
	current, err := describeTree(ctx, currentDir, overlayFile)
	if err != nil {
		return nil, err
	}
	return compare("", released, current), nil
}

func describeTree(ctx context.Context, dir, overlayFile string) ([]Command, error) {
	var stderr bytes.Buffer
	describe := exec.CommandContext(ctx, "go", "run", "-buildvcs=false", "-overlay", overlayFile, "./"+packageDir+"/describe")
	describe.Dir, describe.Env, describe.Stderr = dir, append(os.Environ(), "CGO_ENABLED=0"), &stderr
	output, err := describe.Output()
	if err != nil {
		return nil, fmt.Errorf("describing the commands of %s: %w\n%s", dir, err, &stderr)
	}
	var programs []Command
	err = json.Unmarshal(output, &programs)
	return programs, err
}
