package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/gpudeb/gpudeb/internal/tool"
)

var nice = tool.Tool{Name: "nice", Package: "coreutils"}

// inflateDeb writes a package again with no compression, in the format of deb(5).
// If this machine's dpkg cannot, it leaves the package as it is, for the target's dpkg to judge.
func inflateDeb(ctx context.Context, from, to string, niceness int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	out, err := os.Create(to)
	if err != nil {
		return err
	}
	extract := func(option string) *exec.Cmd {
		return nice.Command(ctx, "-n", fmt.Sprint(niceness), tool.DpkgDeb.Name, option, from)
	}
	_, err = fmt.Fprintf(out, "!<arch>\n%s2.0\n", arHeader("debian-binary", 4))
	err = errors.Join(err, appendMember(out, "control.tar", extract("--ctrl-tarfile")),
		appendMember(out, "data.tar", extract("--fsys-tarfile")), out.Close())
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(os.Remove(to), os.Link(from, to))
}

func arHeader(name string, size int64) []byte {
	return fmt.Appendf(nil, "%-16s%-12d%-6d%-6d%-8o%-10d`\n", name, 0, 0, 0, 0o100644, size)
}

// appendMember lets dpkg-deb write straight into the archive, and then fills in the member's header.
func appendMember(out *os.File, name string, cmd *exec.Cmd) error {
	blank := arHeader(name, 0)
	start, err := out.Seek(int64(len(blank)), io.SeekCurrent)
	if err != nil {
		return err
	}
	cmd.Stdout = out
	// dpkg-deb decompresses in a child, which must end with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Run(); err != nil {
		return err
	}
	end, err := out.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	header := arHeader(name, end-start)
	if len(header) != len(blank) || (end-start)%2 != 0 {
		return fmt.Errorf("%s does not fit an archive", name)
	}
	_, err = out.WriteAt(header, start-int64(len(header)))
	return err
}
