package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// benchPlan times plans for bookworm. A first plan has its indexes and source package cached, but no answer of apt's.
func benchPlan(s *session) {
	env := []string{"XDG_CACHE_HOME=" + filepath.Join(s.dir, "cache")}
	ours := func(prepare string, exit int, args ...string) timing {
		j := job{command: append([]string{s.gpudeb, "plan"}, args...), env: env, exit: exit, runs: 1}
		s.time(j)
		j.prepare, j.runs = prepare, 5
		return s.time(j)
	}
	const forget = `rm -rf "$XDG_CACHE_HOME"/gpudeb/solutions "$XDG_CACHE_HOME"/gpudeb/upstream`
	apt := s.plainApt("bookworm")
	cold := ours(`rm -rf "$XDG_CACHE_HOME"`, 0, "gpu-burn/trixie", "--suite", "bookworm")
	s.compare("Plan with nothing cached (gpu-burn)", cold, "apt-get update, for the same indexes", s.time(job{
		prepare: "rm -rf lists *.bin; mkdir -p lists/partial", env: apt, runs: 1, command: []string{"apt-get", "update"},
	}))

	for _, c := range []struct {
		name string
		exit int
	}{{"gpu-burn", 0}, {"python-pycudwt", 0}, {"spfft", 1}} {
		dsc, args := s.source(c.name+"/trixie"), []string{c.name + "/trixie", "--suite", "bookworm"}
		s.shell(s.dir, `sed -n '/^Source:/,/^$/p' "$DSC" | sed 's/^Source:/Package:/' > Sources`, "DSC="+dsc)
		dose := s.time(job{runs: 1, exit: c.exit, command: script(`dose-builddebcheck --deb-native-arch=amd64 \
			--failures --explain lists/*_dists_bookworm_*_Packages Sources`)})
		s.compare(fmt.Sprintf("First plan (%s)", c.name), ours(forget, c.exit, args...), "dose-builddebcheck", dose)
		solve := s.time(job{env: apt, exit: 100 * c.exit, command: []string{"apt-get", "build-dep", "--simulate", dsc}})
		s.compare(fmt.Sprintf("Repeated plan (%s)", c.name), ours("", c.exit, args...), "apt-get build-dep -s", solve)
	}
	s.report("First plan (opencv)", ours(forget, 0, "opencv/trixie", "--suite", "trixie"))
}

// plainApt sets up, in the topic's directory, an apt that has what a plan of a backport from trixie to the suite
// fetches, and nothing installed. It returns the environment for it.
func (s *session) plainApt(codename string) []string {
	target := s.target(codename)
	binaries := target.Repositories[0]
	list := binaries.Line() + "\n"
	for _, name := range []string{codename, codename + "-updates", codename + "-backports", "trixie"} {
		binaries.Suite = name
		list += strings.Replace(binaries.Line(), "deb ", "deb-src ", 1) + "\n"
	}
	config := target.AcquireConfig() + strings.ReplaceAll(`
Dir::Etc { main "/dev/null"; parts "$DIR/empty"; sourcelist "$DIR/sources.list"; };
Dir::Etc { sourceparts "$DIR/empty"; preferencesparts "$DIR/empty"; };
Dir::State "$DIR"; Dir::State::status "$DIR/status"; Dir::Cache "$DIR";
APT::Install-Recommends "false"; APT::Sandbox::User "root"; Acquire::Languages "none";
`, "$DIR", s.dir)
	check(os.MkdirAll(filepath.Join(s.dir, "empty"), 0o755))
	for name, text := range map[string]string{"apt.conf": config, "sources.list": list, "status": ""} {
		check(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
	}
	return []string{"APT_CONFIG=" + filepath.Join(s.dir, "apt.conf")}
}
