package datamate

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"mcp-companion/internal/secret"
	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/text/lazyregexp"
)

const (
	urlVariable    = "ALTIMATE_API_URL"
	tenantVariable = "ALTIMATE_TENANT"
	keyVariable    = "ALTIMATE_TOKEN"

	signIn = "sign in with the altimate CLI, or set " + urlVariable + ", " + tenantVariable + " and " + keyVariable
)

// Account is the service as one environment sees it, with the credentials of the moment at which it was made.
type Account struct {
	service *Service
	env     environ.Env

	url, tenant string
	key         secret.Value
	// named are the variables that the credentials file refers to.
	named []string
	// err says why no request can be made.
	err error
}

type credentialsFile struct {
	URL    string `json:"altimateUrl"`
	Tenant string `json:"altimateInstanceName"`
	Key    string `json:"altimateApiKey"`
}

// Account reads the credentials of env. Being signed out is an error only for the requests of the Account.
func (s *Service) Account(env environ.Env) *Account {
	a := &Account{service: s, env: env}
	found := credentialsFile{env.Get(urlVariable), env.Get(tenantVariable), env.Get(keyVariable)}
	if !found.complete() {
		found, a.err = a.fromFile()
	}
	if found.complete() {
		a.url, a.tenant, a.key = found.URL, found.Tenant, secret.New(found.Key)
		s.masker.Add(found.Key)
	}
	return a
}

func (c credentialsFile) complete() bool { return c.URL != "" && c.Tenant != "" && c.Key != "" }

var variableReference = lazyregexp.New(`\$\{env:([^}:]+)`)

func (a *Account) fromFile() (credentialsFile, error) {
	path := a.credentialsPath()
	file, err := a.service.credentials.read(path)
	if err != nil {
		err = fmt.Errorf("the datamate credentials cannot be read (%w); %s", err, signIn)
	}
	if file == nil {
		if err == nil {
			err = errors.New("not signed in to datamate; " + signIn)
		}
		return credentialsFile{}, err
	}
	found := *file
	for _, value := range []*string{&found.URL, &found.Tenant, &found.Key} {
		for _, reference := range variableReference().FindAllStringSubmatch(*value, -1) {
			a.named = append(a.named, reference[1])
		}
		var unset error
		if *value, unset = environ.Expand(*value, environ.Variables{Env: a.env}); unset != nil {
			err = fmt.Errorf("%s: %w", path, unset)
		}
	}
	if err == nil && !found.complete() {
		err = fmt.Errorf("%s needs altimateUrl, altimateInstanceName and altimateApiKey; %s", path, signIn)
	}
	return found, err
}

// Scope identifies the URL, tenant and key together. It is a hash, so it may be stored. It is zero when signed out.
func (a *Account) Scope() secret.Value {
	if a.key.IsZero() {
		return secret.Value{}
	}
	return secret.New(digest("\x00", baseURL(a.url), a.tenant, a.key.Reveal()))
}

// Variables names what the engine must inherit to find the same credentials.
func (a *Account) Variables() []string {
	return append([]string{urlVariable, tenantVariable, keyVariable}, a.named...)
}

// Files returns the credentials file and the altimate CLI's bindings file.
func (a *Account) Files() []string {
	var files []string
	for _, path := range []string{a.credentialsPath(), a.linksPath()} {
		if path != "" {
			files = append(files, path)
		}
	}
	return files
}

func (a *Account) credentialsPath() string {
	return joinIfAbs(a.env.Home(), ".altimate", "altimate.json")
}

// joinIfAbs returns "" for a folder that is unknown or relative, since the host's own working directory means nothing.
func joinIfAbs(folder string, names ...string) string {
	if !filepath.IsAbs(folder) {
		return ""
	}
	return filepath.Join(folder, filepath.Join(names...))
}

func baseURL(url string) string { return strings.TrimRight(url, "/") }

func digest(separator string, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, separator)))
	return hex.EncodeToString(sum[:])
}
