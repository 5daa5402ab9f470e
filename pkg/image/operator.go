package image

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	dockerconfig "github.com/docker/cli/cli/config"
	"github.com/docker/docker-credential-helpers/credentials"
	"github.com/google/go-containerregistry/pkg/authn"
	imagename "github.com/google/go-containerregistry/pkg/name"
	utilcache "k8s.io/apimachinery/pkg/util/cache"

	"github.com/dc-apiserver/dc-apiserver/pkg/limits/tenantlimit"
)

const (
	helperTimeout = 10 * time.Second
	// helperMemory is how long a credential helper's login is cached. Cloud providers' tokens last far longer.
	helperMemory        = 2 * time.Minute
	helperFailureMemory = 30 * time.Second
	// maxRunningHelpers bounds the processes of one helper, which tenants can cause by naming registries.
	maxRunningHelpers = 4
)

// operatorLogins reads the operator's Docker config.
type operatorLogins struct {
	file    string
	timeout time.Duration
	// answers caches a helperAnswer for each helperQuestion. asking lets only one caller at a time fill an entry.
	answers *utilcache.Expiring
	asking  *tenantlimit.Semaphores[helperQuestion]
	running *tenantlimit.Semaphores[string]
}

type helperQuestion struct{ helper, server string }

type helperAnswer struct {
	login authn.AuthConfig
	err   error
}

func newOperatorLogins(file string) *operatorLogins {
	return &operatorLogins{
		file: file, timeout: helperTimeout, answers: utilcache.NewExpiring(),
		asking: tenantlimit.NewSemaphores[helperQuestion](1), running: tenantlimit.NewSemaphores[string](maxRunningHelpers),
	}
}

// loginFor is empty if the operator has none. It reads the file anew each time, since a mounted Secret changes.
func (o *operatorLogins) loginFor(ctx context.Context, registry string) (authn.AuthConfig, error) {
	if o.file == "" {
		return authn.AuthConfig{}, nil
	}
	content, err := os.ReadFile(o.file)
	if err != nil {
		return authn.AuthConfig{}, err
	}
	config, err := dockerconfig.LoadFromReader(bytes.NewReader(content))
	if err != nil {
		return authn.AuthConfig{}, errors.New("it is not a Docker config")
	}
	if registry == imagename.DefaultRegistry {
		registry = authn.DefaultAuthKey
	}
	helper, chosen := config.CredentialHelpers[registry]
	if !chosen {
		helper = config.CredentialsStore
	}
	if helper != "" {
		return o.askHelper(ctx, helperQuestion{helper, registry})
	}
	found, err := config.GetAuthConfig(registry)
	return authn.AuthConfig{Username: found.Username, Password: found.Password, IdentityToken: found.IdentityToken, RegistryToken: found.RegistryToken}, err
}

func (o *operatorLogins) askHelper(ctx context.Context, question helperQuestion) (authn.AuthConfig, error) {
	release, acquired := o.asking.Acquire(ctx, question)
	if !acquired {
		return authn.AuthConfig{}, ctx.Err()
	}
	defer release()
	if known, found := o.answers.Get(question); found {
		return known.(helperAnswer).login, known.(helperAnswer).err
	}
	login, err := o.runHelper(ctx, question)
	if err != nil {
		o.answers.Set(question, helperAnswer{err: err}, helperFailureMemory)
	} else {
		o.answers.Set(question, helperAnswer{login: login}, helperMemory)
	}
	return login, err
}

// runHelper starts the program itself, because Docker's library gives it no deadline. Errors never have its output.
func (o *operatorLogins) runHelper(ctx context.Context, question helperQuestion) (authn.AuthConfig, error) {
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	late := fmt.Errorf("its credential helper %s did not answer within %s", question.helper, o.timeout)
	release, acquired := o.running.Acquire(ctx, question.helper)
	if !acquired {
		return authn.AuthConfig{}, late
	}
	defer release()
	command := exec.CommandContext(ctx, "docker-credential-"+question.helper, credentials.ActionGet)
	// A child of the helper may keep its output open.
	command.Stdin, command.WaitDelay = strings.NewReader(question.server), time.Second
	output, err := command.Output()
	var found credentials.Credentials
	switch {
	case ctx.Err() != nil:
		return authn.AuthConfig{}, late
	case credentials.IsErrCredentialsNotFoundMessage(string(output)):
		return authn.AuthConfig{}, nil
	case err != nil:
		return authn.AuthConfig{}, fmt.Errorf("its credential helper %s failed: %w", question.helper, err)
	case json.Unmarshal(output, &found) != nil:
		return authn.AuthConfig{}, fmt.Errorf("its credential helper %s did not print a login", question.helper)
	case found.Username == "<token>":
		return authn.AuthConfig{IdentityToken: found.Secret}, nil
	}
	return authn.AuthConfig{Username: found.Username, Password: found.Secret}, nil
}
