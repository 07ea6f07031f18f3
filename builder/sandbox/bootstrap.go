package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gpudeb/gpudeb/builder/sandbox/internal/jail"
	"github.com/gpudeb/gpudeb/control/archive"
	"github.com/gpudeb/gpudeb/control/deb822"
	"github.com/gpudeb/gpudeb/finding"
)

// bootstrap makes a base system, and returns its root directory. mmdebstrap gets a repository of just the base's
// packages, which apt has verified. So it needs no network, and the layer holds what its key says.
func (j *job) bootstrap(ctx context.Context, base *link, s *supply) (string, error) {
	if err := mmdebstrap.Check(); err != nil {
		return "", err
	}
	report := s.meter("making the base system", base)
	for pending := base.install; len(pending) > 0; {
		var err error
		if _, pending, err = s.take(pending, false, func() { report() }); err != nil {
			return "", err
		}
	}
	report()
	if err := writeIndex(s.dir, base.install); err != nil {
		return "", err
	}
	inside, err := jail.Start(ctx, jail.Options{})
	if err != nil {
		return "", err
	}
	defer inside.Close()
	if err := inside.Mount(j.scratch); err != nil {
		return "", err
	}
	var include []string
	for _, p := range base.install {
		include = append(include, p.Name)
	}
	err = j.runInstaller(inside, "the base system", installSettings(), "mmdebstrap", "--mode=root", "--variant=essential", "--format=directory", "--verbose",
		"--architectures="+j.Target.Arch, "--include="+strings.Join(include, ","), "--skip=check/signed-by",
		"--dpkgopt=force-unsafe-io", `--aptopt=APT::Sandbox::User "root"`, "", jail.EmptyDir,
		fmt.Sprintf("deb [trusted=yes] copy://%s/%s ./", jail.Workdir, filepath.Base(s.dir)))
	if finding.From(err) != nil {
		return "", errors.New(err.Error()) // no verdict against the package that was to be built
	} else if err != nil {
		return "", err
	}
	inside.Close()
	s.discard(base.install)
	root := filepath.Join(j.scratch, jail.Changes)
	return root, customise(root)
}

func writeIndex(dir string, packages []*archive.Package) error {
	var index []byte
	for _, p := range packages {
		stanza, err := deb822.Parse(p.Name, []byte(p.Stanza()))
		if err != nil {
			return err
		}
		fields := stanza.Paragraphs[0]
		fields.Set("Filename", "./"+debName(p))
		fields.Set("Size", fmt.Sprint(p.File.Size))
		fields.Set("SHA256", p.File.SHA256)
		for _, slower := range []string{"MD5sum", "SHA1", "SHA512"} {
			fields.Delete(slower)
		}
		index = append(append(index, stanza.Bytes()...), "\n\n"...)
	}
	return os.WriteFile(filepath.Join(dir, "Packages"), index, 0o644)
}

// customise gives a new system its build user, keeps it from starting services, and takes this machine's names out of it.
func customise(root string) error {
	dir, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer dir.Close()
	users, usersErr := fs.ReadFile(dir.FS(), "etc/passwd")
	groups, groupsErr := fs.ReadFile(dir.FS(), "etc/group")
	return errors.Join(usersErr, groupsErr, writeFiles(root, map[string]string{
		"etc/passwd":                      fmt.Sprintf("%s%s:*:%d:%[3]d::/nonexistent:/bin/sh\n", users, jail.UserName, jail.UserID),
		"etc/group":                       fmt.Sprintf("%s%s:*:%d:\n", groups, jail.UserName, jail.UserID),
		"etc/hostname":                    jail.Hostname + "\n",
		"etc/hosts":                       "127.0.0.1 localhost\n127.0.1.1 " + jail.Hostname + "\n::1 localhost ip6-localhost ip6-loopback\n",
		"etc/resolv.conf":                 "",
		"etc/apt/sources.list":            "",
		"etc/apt/apt.conf.d/99mmdebstrap": "APT::Install-Recommends \"false\";\n",
		"usr/sbin/policy-rc.d":            "#!/bin/sh\nexit 101\n",
	}))
}
