package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/gpudeb/gpudeb/internal/files"
	"github.com/gpudeb/gpudeb/internal/tool"
)

// privateApt is scratch space in which apt runs with none of the machine's sources, pins, hooks or state.
// Only the settings for reaching a mirror are this machine's.
type privateApt struct {
	dir    string
	remove func()
}

const aptSettings = `
Dir::Etc "$DIR";
Dir::Etc { main "/dev/null"; parts "$DIR/empty"; sourcelist "$DIR/sources.list"; sourceparts "$DIR/empty";
  preferences "/dev/null"; preferencesparts "$DIR/empty"; trustedparts "$DIR/keys";
  netrc "$NETRC"; netrcparts "$NETRCS"; };
Dir::State "$DIR/state"; Dir::State::status "$DIR/status"; Dir::Log "$DIR";
Dir::Cache "$DIR"; Dir::Cache { pkgcache ""; srcpkgcache ""; archives "$DIR/state/lists"; };
APT::Architecture "$ARCH"; APT::Architectures { "$ARCH"; };
APT::Install-Recommends "false"; APT::Sandbox::User "root";
Acquire::Languages "none"; Acquire::AllowReleaseInfoChange::Suite "true";
Debug::NoLocking "true";
`

// newPrivateApt prepares an apt with the given files, such as sources.list and status. The caller removes it.
func (c *Client) newPrivateApt(ctx context.Context, content map[string]string) (privateApt, error) {
	if strings.ContainsAny(c.cache.Dir(), "\"\n") {
		return privateApt{}, fmt.Errorf("apt cannot work in %q, whose name holds a quote or a line break\n"+
			"  set XDG_CACHE_HOME to another directory", c.cache.Dir())
	}
	dir, remove, err := c.cache.Scratch(ctx)
	if err != nil {
		return privateApt{}, err
	}
	apt := privateApt{dir, remove}
	places := strings.NewReplacer("$DIR", dir, "$ARCH", c.options.Arch,
		"$NETRCS", c.host.etcPath("netrcparts"), "$NETRC", c.host.etcPath("netrc"))
	all := map[string]string{"apt.conf": c.host.acquire + places.Replace(aptSettings), "sources.list": "", "status": ""}
	maps.Copy(all, content)
	for _, sub := range []string{"state/lists/partial", "empty", "keys"} {
		err = errors.Join(err, os.MkdirAll(apt.path(sub), 0o755))
	}
	for name, text := range all {
		err = errors.Join(err, os.WriteFile(apt.path(name), []byte(text), 0o600))
	}
	if err != nil {
		remove()
	}
	return apt, err
}

// trust makes apt accept the keys in the given files. The signed-by option would refuse a path with a space.
func (a privateApt) trust(keyrings []string) error {
	for i, path := range keyrings {
		ending := ".gpg"
		if filepath.Ext(path) == ".asc" {
			ending = ".asc"
		}
		if err := files.Copy(path, a.path(fmt.Sprint("keys/", i, ending)), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (a privateApt) path(name string) string { return filepath.Join(a.dir, name) }

// run returns what one of apt's programs prints. If the program fails, the error is a *tool.Failure.
func (a privateApt) run(ctx context.Context, program string, args ...string) (string, error) {
	cmd := tool.Tool{Name: program, Package: "apt"}.Command(ctx, args...)
	cmd.Env = append(cmd.Env, "APT_CONFIG="+a.path("apt.conf"))
	out, err := tool.Output(cmd)
	return string(out), cmp.Or(ctx.Err(), err)
}
