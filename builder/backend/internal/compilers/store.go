package compilers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/gomodule/redigo/redis"
	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/redact"
)

// store is a server that keeps objects. get returns nil for one that it lacks.
type store interface {
	get(ctx context.Context, key string) ([]byte, error)
	has(ctx context.Context, key string) (bool, error)
	put(ctx context.Context, key string, value []byte) error
}

// CheckAddress returns an error unless the address is that of a server which can keep objects.
func CheckAddress(address string) error {
	_, err := openStore(address)
	return err
}

func openStore(address string) (store, error) {
	parsed, err := url.Parse(address)
	if err == nil && parsed.Host != "" {
		switch parsed.Scheme {
		case "redis", "rediss":
			return redisStore(address), nil
		case "http", "https":
			return httpStore{parsed}, nil
		}
	}
	return nil, fmt.Errorf("%q is not the address of a compile cache\n"+
		"  write redis://HOST, rediss://HOST, http://HOST/PATH or https://HOST/PATH; escape a password's signs, as in %%40",
		redact.Text(address))
}

// redisStore is a Redis server's address.
type redisStore string

func (s redisStore) do(ctx context.Context, verb, key string, value ...any) (any, error) {
	conn, err := redis.DialURLContext(ctx, string(s))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return redis.DoContext(conn, ctx, verb, append([]any{"gpudeb:" + key}, value...)...)
}

func (s redisStore) get(ctx context.Context, key string) ([]byte, error) {
	value, err := redis.Bytes(s.do(ctx, "GET", key))
	if errors.Is(err, redis.ErrNil) {
		return nil, nil
	}
	return value, err
}

func (s redisStore) has(ctx context.Context, key string) (bool, error) {
	return redis.Bool(s.do(ctx, "EXISTS", key))
}

func (s redisStore) put(ctx context.Context, key string, value []byte) error {
	_, err := s.do(ctx, "SET", key, value)
	return err
}

// httpStore is a directory on a server that takes PUT, such as one with WebDAV.
type httpStore struct{ base *url.URL }

func (s httpStore) do(ctx context.Context, method, key string, value []byte) (body []byte, found bool, err error) {
	request, err := http.NewRequestWithContext(ctx, method, s.base.JoinPath(key).String(), bytes.NewReader(value))
	if err != nil {
		return nil, false, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, false, err
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusNotFound && method != http.MethodPut:
		return nil, false, nil
	case response.StatusCode/100 != 2:
		return nil, false, fmt.Errorf("the server answered %s to %s", response.Status, method)
	}
	body, err = limits.ReadAll("an object", response.Body, limits.File)
	return body, true, err
}

func (s httpStore) get(ctx context.Context, key string) ([]byte, error) {
	value, _, err := s.do(ctx, http.MethodGet, key, nil)
	return value, err
}

func (s httpStore) has(ctx context.Context, key string) (bool, error) {
	_, found, err := s.do(ctx, http.MethodHead, key, nil)
	return found, err
}

func (s httpStore) put(ctx context.Context, key string, value []byte) error {
	_, _, err := s.do(ctx, http.MethodPut, key, value)
	return err
}
