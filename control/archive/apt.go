package archive

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gpudeb/gpudeb/internal/tool"
)

// privateApt is a directory in which apt runs with none of the machine's sources, pins, hooks or state.
type privateApt string

// newPrivateApt prepares dir. Only the settings for reaching a mirror are this machine's.
func (c *Client) newPrivateApt(dir, sourcesList string) (privateApt, error) {
	if strings.ContainsAny(dir, "\"\n") {
		return "", fmt.Errorf("apt cannot work in %q, whose name holds a quote or a line break\n  set XDG_CACHE_HOME to another directory", dir)
	}
	for _, sub := range []string{"lists/partial", "empty", "keys"} {
		if err := os.MkdirAll(filepath.Join(dir, sub), 0o755); err != nil {
			return "", err
		}
	}
	config := c.host.acquire + strings.NewReplacer(
		"$DIR", dir, "$ARCH", c.options.Arch, "$NETRCS", c.host.etcPath("netrcparts"), "$NETRC", c.host.etcPath("netrc"),
	).Replace(`
Dir::Etc { main "/dev/null"; parts "$DIR/empty"; sourcelist "$DIR/sources.list"; sourceparts "$DIR/empty";
  preferences "/dev/null"; preferencesparts "$DIR/empty"; trusted "/dev/null"; trustedparts "$DIR/keys";
  netrc "$NETRC"; netrcparts "$NETRCS"; };
Dir::State "$DIR"; Dir::State::status "$DIR/status"; Dir::Log "$DIR";
Dir::Cache "$DIR"; Dir::Cache { pkgcache ""; srcpkgcache ""; archives "$DIR/lists"; };
APT::Architecture "$ARCH"; APT::Architectures { "$ARCH"; };
APT::Install-Recommends "false"; APT::Sandbox::User "root";
Acquire::Languages "none"; Acquire::AllowReleaseInfoChange::Suite "true";
Debug::NoLocking "true";
`)
	for name, content := range map[string]string{"apt.conf": config, "sources.list": sourcesList + "\n", "status": ""} {
		// Addresses and proxies may hold passwords.
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return "", err
		}
	}
	return privateApt(dir), nil
}

// temporaryApt is a private apt that the caller removes.
func (c *Client) temporaryApt(sourcesList string) (privateApt, error) {
	dir, err := os.MkdirTemp("", "gpudeb-apt-")
	if err != nil {
		return "", err
	}
	apt, err := c.newPrivateApt(dir, sourcesList)
	if err != nil {
		_ = os.RemoveAll(dir)
	}
	return apt, err
}

// trust makes apt accept the keys in the given files. The signed-by option would refuse a path with a space.
func (a privateApt) trust(keyrings []string) error {
	for i, path := range keyrings {
		keys, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		ending := ".gpg"
		if filepath.Ext(path) == ".asc" {
			ending = ".asc"
		}
		if err := os.WriteFile(a.path(fmt.Sprint("keys/", i, ending)), keys, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (a privateApt) path(name string) string { return filepath.Join(string(a), name) }

func (a privateApt) remove() { _ = os.RemoveAll(string(a)) }

func (a privateApt) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := tool.Tool{Name: program, Package: "apt"}.Command(ctx, args...)
	cmd.Env = append(cmd.Env, "APT_CONFIG="+a.path("apt.conf"))
	return cmd
}
