package commandline

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
)

// describeCommand exists in both trees, so each tree reports its own commands.
const describeCommand = "./hack/compat/commandline/describe"

// Breaks lists the command lines that the released tree takes, and the current one refuses or reads differently.
func Breaks(ctx context.Context, releasedDir, currentDir string) ([]string, error) {
	released, err := describeTree(ctx, releasedDir)
	if err != nil {
		return nil, err
	}
	current, err := describeTree(ctx, currentDir)
	if err != nil {
		return nil, err
	}
	return compare("", released, current), nil
}

func describeTree(ctx context.Context, dir string) ([]Command, error) {
	var stderr bytes.Buffer
	describe := exec.CommandContext(ctx, "go", "run", "-buildvcs=false", describeCommand)
	describe.Dir, describe.Env, describe.Stderr = dir, append(os.Environ(), "CGO_ENABLED=0"), &stderr
	output, err := describe.Output()
	if err != nil {
		return nil, fmt.Errorf("describing the commands of %s: %w\n%s", dir, err, &stderr)
	}
	var programs []Command
	err = json.Unmarshal(output, &programs)
	return programs, err
}
