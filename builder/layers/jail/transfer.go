package jail

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"

	"github.com/gpudeb/gpudeb/internal/overlaytar"
	"golang.org/x/sys/unix"
)

// unpacking asks for a layer in Dir, of at most Limit bytes.
type unpacking struct {
	Dir   string
	Limit int64
}

// Pack writes the topmost of layers, which are given from the bottom up, as the tar stream of an OCI layer.
// It works in a jail, where every user's layers have the same owners. scratch is an empty directory.
func Pack(ctx context.Context, w io.Writer, layers []string, scratch string) error {
	return transfer(ctx, request{Pack: &system{Layers: layers, Scratch: scratch}}, func(stream *os.File) error {
		_, err := io.Copy(w, stream)
		return err
	})
}

// Unpack makes a layer in the empty directory dir from a stream of at most limit bytes that Pack wrote.
func Unpack(ctx context.Context, r io.Reader, dir string, limit int64) error {
	return transfer(ctx, request{Unpack: &unpacking{dir, limit}}, func(stream *os.File) error {
		_, err := io.Copy(stream, r)
		if isHangUp(err) {
			return nil // the jail has read enough, and says itself whether all was well
		}
		return err
	})
}

// transfer has a new jail serve a request that uses its stream, while pump works on the other end.
func transfer(ctx context.Context, r request, pump func(stream *os.File) error) error {
	ours, theirs, err := socketPair()
	if err != nil {
		return err
	}
	pumped := make(chan error)
	go func() {
		err := pump(ours)
		ours.Close()
		pumped <- err
	}()
	err = once(ctx, Options{Network: true, stream: theirs}, io.Discard, r) // a network namespace is slow to make
	theirs.Close()
	if cause := <-pumped; cause != nil {
		return cause
	}
	return err
}

func socketPair() (ours, theirs *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(pair[0]), "jail"), os.NewFile(uintptr(pair[1]), "jail"), nil
}

func isHangUp(err error) bool { return errors.Is(err, unix.EPIPE) || errors.Is(err, unix.ECONNRESET) }

// streamBuffer is large enough that small files and their headers cost no system call each.
const streamBuffer = 1 << 18

func (s system) pack() error {
	if err := s.mountLayers(); err != nil {
		return err
	}
	stream := bufio.NewWriterSize(os.NewFile(streamFD, "stream"), streamBuffer)
	if err := overlaytar.Pack(stream, s.Layers[len(s.Layers)-1], "merged", marks()); err != nil {
		return err
	}
	return stream.Flush()
}

func (u unpacking) unpack() error {
	return overlaytar.Unpack(bufio.NewReaderSize(os.NewFile(streamFD, "stream"), streamBuffer), u.Dir, marks(), u.Limit)
}

func marks() overlaytar.Marks {
	if inInitialUserNamespace() {
		return overlaytar.Trusted
	}
	return overlaytar.User
}
