package layers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/layers/jail"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/finding"
	"github.com/gpudeb/gpudeb/internal/files"
)

// bootstrap makes a base system in scratch, as a jail's Changes. mmdebstrap gets a repository of just the base's
// packages, which apt has verified. So it needs no network, and the layer holds what its ID says.
func (w *Workspace) bootstrap(ctx context.Context, base *link, debs Debs, scratch string) error {
	if err := mmdebstrap.Check(); err != nil {
		return err
	}
	if err := writeRepository(scratch, base, debs); err != nil {
		return err
	}
	command := jail.Command{Root: true, Env: Debs{}.Settings(os.DevNull), Args: []string{
		"mmdebstrap", "--mode=root", "--variant=essential", "--format=directory", "--verbose", "--skip=check/signed-by",
		"--architectures=" + w.Target.Arch, "--dpkgopt=force-unsafe-io", `--aptopt=APT::Sandbox::User "root"`,
		"--include=" + strings.Join(slices.Sorted(maps.Keys(names(base.install))), ","),
		"", jail.EmptyDir, "deb [trusted=yes] copy://" + jail.Workdir + " ./",
	}}
	err := w.Install("the base system", func(log io.Writer) error { return jail.RunOnHost(ctx, scratch, command, log) })
	if finding.From(err) != nil {
		return errors.New(err.Error()) // no verdict against the package that was to be built
	} else if err != nil {
		return err
	}
	return customise(filepath.Join(scratch, jail.Changes))
}

func writeRepository(dir string, base *link, debs Debs) error {
	var index []byte
	for _, p := range base.install {
		stanza, err := deb822.Parse(p.Name, []byte(p.Stanza()))
		if err != nil {
			return err
		}
		fields := stanza.Paragraphs[0]
		fields.Set("Filename", "./"+debName(p))
		fields.Set("Size", fmt.Sprint(p.File.Size))
		fields.Set("SHA256", p.File.SHA256)
		index = append(append(index, stanza.Bytes()...), "\n\n"...)
		if err := os.Link(debs.Path(p), filepath.Join(dir, debName(p))); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, "Packages"), index, 0o644)
}

// customise gives a new system its user, keeps it from starting services, and takes this machine's names out of it.
func customise(root string) error {
	dir, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer dir.Close()
	users, usersErr := dir.ReadFile("etc/passwd")
	groups, groupsErr := dir.ReadFile("etc/group")
	if err := errors.Join(usersErr, groupsErr); err != nil {
		return err
	}
	const hosts = "127.0.0.1 localhost\n127.0.1.1 " + jail.Hostname + "\n::1 localhost ip6-localhost ip6-loopback\n"
	return files.WriteTexts(root, map[string]string{
		"etc/passwd":   fmt.Sprintf("%s%s:*:%d:%[3]d::/nonexistent:/bin/sh\n", users, jail.UserName, jail.UserID),
		"etc/group":    fmt.Sprintf("%s%s:*:%d:\n", groups, jail.UserName, jail.UserID),
		"etc/hostname": jail.Hostname + "\n",
		"etc/hosts":    hosts,

		"etc/resolv.conf":                 "",
		"etc/apt/sources.list":            "",
		"etc/apt/apt.conf.d/99mmdebstrap": "APT::Install-Recommends \"false\";\n",
		"usr/sbin/policy-rc.d":            "#!/bin/sh\nexit 101\n",
	})
}
