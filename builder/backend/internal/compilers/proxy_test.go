package compilers

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
)

// startRedis starts a real server, and returns its address.
func startRedis(t *testing.T) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := fmt.Sprint(free.Addr().(*net.TCPAddr).Port)
	free.Close()
	server := exec.CommandContext(t.Context(), "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
		"--requirepass", "hush")
	out, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		t.Skip("SKIPPED:", err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if strings.Contains(lines.Text(), "Ready to accept") {
			break
		}
	}
	return "127.0.0.1:" + port
}

// connect returns a proxy, and a client such as ccache has.
func connect(ctx context.Context, t *testing.T, address, scope string) (*Proxy, redis.Conn) {
	dir := t.TempDir()
	proxy, err := StartProxy(ctx, dir, address, scope, false)
	if err != nil {
		t.Fatal(err)
	}
	client, err := redis.Dial("unix", filepath.Join(dir, SocketName))
	if err != nil {
		t.Fatal(err)
	}
	return proxy, client
}

func TestRedisKeepsEachPackagesObjects(t *testing.T) {
	server := startRedis(t)
	_, writer := connect(t.Context(), t, "redis://:hush@"+server, "one")
	if _, err := writer.Do("SET", "key", "object\r\n"); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		password, scope, want string
		warns                 bool
	}{{"hush", "one", "object\r\n", false}, {"hush", "two", "", false}, {"wrong", "one", "", true}} {
		proxy, client := connect(t.Context(), t, "redis://:"+c.password+"@"+server, c.scope)
		got, _ := redis.String(client.Do("GET", "key"))
		if trouble := proxy.Close(); got != c.want || (trouble != nil) != c.warns {
			t.Errorf("%v: got %q, %v", c, got, trouble)
		}
	}
}

func TestASilentServerCostsOneWait(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	for _, scheme := range []string{"redis", "http"} {
		store, err := openStore(scheme + "://" + silent.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		proxy, asked := &Proxy{store: store, stop: func() {}}, 0
		for range 3 {
			proxy.ask(t.Context(), func(ctx context.Context) error {
				ctx, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
				defer cancel()
				asked++
				_, err := store.get(ctx, "key")
				return err
			})
		}
		if trouble := proxy.Close(); asked != 1 || trouble == nil {
			t.Errorf("%s: asked %d times, %v", scheme, asked, trouble)
		}
	}
}

func FuzzReadCommand(f *testing.F) {
	f.Add("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$2\r\nv\n\r\n")
	f.Add("*2\r\n$-1\r\n")
	f.Fuzz(func(t *testing.T, input string) {
		command, err := readCommand(bufio.NewReader(strings.NewReader(input)))
		if err == nil && (len(command) < 2 || !strings.Contains(input, string(command[1]))) {
			t.Errorf("got %q", command)
		}
	})
}
