package compilers

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gpudeb/gpudeb/internal/limits"
	"github.com/gpudeb/gpudeb/internal/redact"
)

// patience is how long the server may take over one object.
const patience = 20 * time.Second

// SocketName is a proxy's socket in its directory.
const SocketName = "socket"

// Proxy is the remote storage that ccache sees: a socket that speaks as much of Redis's protocol as ccache does.
// So a build needs no network and never learns the server's password, and it reaches only its own package's objects.
type Proxy struct {
	store    store
	scope    string
	readOnly bool
	stop     func()

	mu      sync.Mutex
	trouble error
	gaveUp  bool
}

// StartProxy listens in dir, and keeps the objects of the package named scope on the server at address.
func StartProxy(ctx context.Context, dir, address, scope string, readOnly bool) (*Proxy, error) {
	store, err := openStore(address)
	if err != nil {
		return nil, err
	}
	socket := filepath.Join(dir, SocketName)
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { listener.Close() })
	p := &Proxy{store: store, scope: scope, readOnly: readOnly, stop: cancel}
	go func() {
		slots := make(chan struct{}, limits.Choices)
		for {
			slots <- struct{}{}
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				p.serve(ctx, conn)
				conn.Close()
				<-slots
			}()
		}
	}()
	return p, os.Chmod(socket, 0o666)
}

// Close stops the proxy, and returns the first thing that went wrong with the server.
func (p *Proxy) Close() error {
	p.stop()
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.trouble
}

func (p *Proxy) serve(ctx context.Context, conn net.Conn) {
	input := bufio.NewReader(conn)
	for {
		command, err := readCommand(input)
		if err != nil {
			return
		}
		if _, err := conn.Write(p.answer(ctx, command)); err != nil {
			return
		}
	}
}

// readCommand reads an array of two or three strings.
func readCommand(input *bufio.Reader) ([][]byte, error) {
	readLength := func(mark string, limit int) (n int, err error) {
		line, _, _ := input.ReadLine()
		_, err = fmt.Sscanf(string(line), mark+"%d", &n)
		if err == nil && (n < 0 || n > limit) {
			err = errors.New("a length is out of range")
		}
		return n, err
	}
	count, err := readLength("*", 3)
	if err != nil || count < 2 {
		return nil, errors.Join(err, errors.New("not one of ccache's commands"))
	}
	var command [][]byte
	for _, limit := range []int{16, 256, limits.File}[:count] {
		length, err := readLength("$", limit)
		if err != nil {
			return nil, err
		}
		var word bytes.Buffer
		if _, err := io.CopyN(&word, input, int64(length+len("\r\n"))); err != nil {
			return nil, err
		}
		command = append(command, word.Bytes()[:length])
	}
	return command, nil
}

// answer never fails: to ccache, a server in trouble is one that holds nothing and takes everything.
func (p *Proxy) answer(ctx context.Context, command [][]byte) []byte {
	key := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "gpudeb %q %q", p.scope, command[1])))
	switch verb := string(command[0]); {
	case verb == "GET":
		if value := p.get(ctx, key); value != nil {
			return fmt.Appendf(nil, "$%d\r\n%s\r\n", len(value), value)
		}
		return []byte("$-1\r\n")
	case verb == "SET" && len(command) == 3:
		if !p.readOnly {
			p.ask(ctx, func(ctx context.Context) error { return p.store.put(ctx, key, seal(key, command[2])) })
		}
		return []byte("+OK\r\n")
	case verb == "EXISTS":
		exists := p.readOnly // ccache then spares itself the sending
		if !exists {
			p.ask(ctx, func(ctx context.Context) (err error) {
				exists, err = p.store.has(ctx, key)
				return err
			})
		}
		if exists {
			return []byte(":1\r\n")
		}
	}
	return []byte(":0\r\n")
}

// seal ties a value to its key, so that neither a damaged object nor another one can pass for it.
func seal(key string, value []byte) []byte {
	sum := sha256.New()
	sum.Write([]byte(key))
	sum.Write(value)
	return append(sum.Sum(nil), value...)
}

func (p *Proxy) get(ctx context.Context, key string) []byte {
	var sealed []byte
	p.ask(ctx, func(ctx context.Context) (err error) {
		sealed, err = p.store.get(ctx, key)
		return err
	})
	if sealed == nil {
		return nil
	}
	value := sealed[min(len(sealed), sha256.Size):]
	if !bytes.Equal(sealed, seal(key, value)) {
		p.note(errors.New("it gave a damaged or wrong object, which was compiled again"), false)
		return nil
	}
	return value
}

// ask goes to the server until that has failed once, so that one which is down or slow costs one wait.
func (p *Proxy) ask(ctx context.Context, request func(context.Context) error) {
	p.mu.Lock()
	gaveUp := p.gaveUp
	p.mu.Unlock()
	if gaveUp {
		return
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := request(limited); err != nil && ctx.Err() == nil {
		p.note(fmt.Errorf("the build went on without it after this: %s", redact.Text(err.Error())), true)
	}
}

func (p *Proxy) note(trouble error, giveUp bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.gaveUp = p.gaveUp || giveUp
	if p.trouble == nil {
		p.trouble = trouble
	}
}
