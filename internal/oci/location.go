// Package oci writes and reads OCI images, in a registry or in an archive file. It knows nothing of what a layer holds.
package oci

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/retry"
)

// IsFile reports whether a location names an archive file, and not an image in a registry.
func IsFile(location string) bool { return strings.HasSuffix(strings.ToLower(location), ".tar") }

// Check says what is wrong with the form of a location. It reaches nothing.
func Check(location string) error {
	if IsFile(location) {
		return nil
	}
	_, err := parseReference(location)
	return err
}

// parseReference reads [http[s]://]HOST/NAME[:TAG|@DIGEST]. As Docker does, it expects no TLS on this machine.
func parseReference(location string) (*remote.Repository, error) {
	reference, plain := strings.CutPrefix(location, "http://")
	reference, secure := strings.CutPrefix(reference, "https://")
	if strings.Contains(strings.ReplaceAll(reference, "@sha256:", ""), "@") {
		return nil, errors.New("an image's reference cannot hold a user name or password\n  use docker login instead")
	}
	host, _, _ := strings.Cut(reference, "/")
	repository, err := remote.NewRepository(reference)
	if err != nil || !strings.ContainsAny(host, ".:") && host != "localhost" {
		return nil, fmt.Errorf("%q names no image\n  give HOST/NAME:TAG in lower case, or a file whose name ends in .tar",
			location)
	}
	repository.PlainHTTP = plain || !secure && isLoopback(host)
	repository.Reference.Reference = repository.Reference.ReferenceOrDefault()
	return repository, nil
}

func isLoopback(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// connect returns a registry's repository, with the credentials that docker login or podman login stored.
func connect(location string) (*remote.Repository, error) {
	repository, err := parseReference(location)
	if err != nil {
		return nil, err
	}
	logins, err := readLogins()
	if err != nil {
		return nil, err
	}
	repository.Client = &auth.Client{
		Client:     retry.DefaultClient,
		Cache:      auth.NewCache(),
		Credential: credentials.Credential(logins),
	}
	return repository, nil
}

func readLogins() (credentials.Store, error) {
	if file := os.Getenv("REGISTRY_AUTH_FILE"); file != "" {
		return credentials.NewStore(file, credentials.StoreOptions{})
	}
	return credentials.NewStoreFromDocker(credentials.StoreOptions{})
}
