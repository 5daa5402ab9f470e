package image

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestPullSecretsMatchAsTheKubelets(t *testing.T) {
	for _, c := range []struct {
		key, repository string
		matches         bool
	}{
		{"registry.example.com", "registry.example.com/shop/app", true},
		{"https://registry.example.com/v2/", "registry.example.com/shop/app", true},
		{"*.example.com", "registry.example.com/app", true},
		{"*.example.com", "a.b.example.com/app", false},
		{"*.example.com", "example.com/app", false},
		{"*.dkr.ecr.*.example.com", "123.dkr.ecr.eu-west-1.example.com/app", true},
		{"reg*.example.*", "registry.example.org/app", true},
		{"*.example.com:5000", "registry.example.com:5000/app", true},
		{"registry.example.com", "registry.example.com:5000/app", false},
		{"registry.example.com:443", "registry.example.com/app", false},
		{"registry.example.com/shop", "registry.example.com/shop/app", true},
		{"registry.example.com/shop", "registry.example.com/shopping/app", true},
		{"registry.example.com/shop/", "registry.example.com/shopping/app", false},
		{"registry.example.com/shop", "registry.example.com/other/app", false},
		{"https://index.docker.io/v1/", "docker.io/library/nginx", true},
		{"docker.io", "docker.io/library/nginx", true},
		{"https://index.docker.io/v1/", "registry.example.com/app", false},
	} {
		keyring := keyringOf(fmt.Appendf(nil, `{"auths":{%q:{"username":"a","password":"b"}}}`, c.key))
		if got := len(keyring.loginsFor(c.repository)) == 1; got != c.matches {
			t.Errorf("%s for %s: %t", c.key, c.repository, got)
		}
	}
}

func TestMostSpecificLoginComesFirst(t *testing.T) {
	keyring := keyringOf([]byte(`{"auths":{"*.example.com":{"username":"glob"},"a.example.com":{"username":"host"}}}`),
		[]byte(`{"auths":{"a.example.com/shop":{"username":"path"}}}`))
	var users []string
	for _, login := range keyring.loginsFor("a.example.com/shop/app") {
		users = append(users, login.Username)
	}
	if !slices.Equal(users, []string{"path", "host", "glob"}) {
		t.Errorf("they are tried as %v", users)
	}
}

func TestCredentialHelperIsCachedAndBounded(t *testing.T) {
	helper := write(t, "docker-credential-test", []byte(`#!/bin/sh
read -r server
echo "$server" >>"$0.calls"
[ "$server" = hangs.example ] && exec sleep 600
echo '{"Username":"robot","Secret":"token"}'`))
	t.Setenv("PATH", filepath.Dir(helper)+string(os.PathListSeparator)+os.Getenv("PATH"))
	operator := newOperatorLogins(write(t, "config.json", []byte(`{"credsStore":"test"}`)))
	for range 3 {
		if login, err := operator.loginFor(t.Context(), "works.example"); login.Password != "token" {
			t.Errorf("got %v and %v", login, err)
		}
	}
	operator.timeout = time.Second
	for range 3 {
		if _, err := operator.loginFor(t.Context(), "hangs.example"); !strings.Contains(fmt.Sprint(err), "did not answer within 1s") {
			t.Errorf("got %v", err)
		}
	}
	if calls, _ := os.ReadFile(helper + ".calls"); string(calls) != "works.example\nhangs.example\n" {
		t.Errorf("the helper ran for %q", calls)
	}
}
