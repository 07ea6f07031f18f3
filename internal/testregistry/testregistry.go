// Package testregistry runs Debian's docker-registry on loopback, for tests.
package testregistry

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/gpudeb/gpudeb/internal/tool"
)

// Start serves a registry that keeps its files in dir, until stop is called. The address is HOST:PORT.
func Start(ctx context.Context, dir string) (address string, stop func(), err error) {
	server := tool.Tool{Name: "docker-registry", Package: "docker-registry"}
	if err := server.Check(); err != nil {
		return "", nil, err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	address = free.Addr().String()
	free.Close()
	config := filepath.Join(dir, "config.yml")
	text := fmt.Sprintf("version: 0.1\nstorage: {filesystem: {rootdirectory: %q}}\nhttp: {addr: %q}\n", dir, address)
	if err := os.WriteFile(config, []byte(text), 0o644); err != nil {
		return "", nil, err
	}
	cmd := server.Command(ctx, "serve", config)
	if err := cmd.Start(); err != nil {
		return "", nil, err
	}
	stop = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	for range 1000 {
		if connection, err := net.Dial("tcp", address); err == nil {
			return address, stop, connection.Close()
		}
		time.Sleep(20 * time.Millisecond)
	}
	stop()
	return "", nil, errors.New("docker-registry did not start")
}
