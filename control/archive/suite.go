package archive

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gpudeb/gpudeb/internal/suggest"
)

// The vendors whose suites are known.
const (
	Debian = "debian"
	Ubuntu = "ubuntu"
)

// DistroInfoDir holds the lists of suites, which the package distro-info-data installs.
const DistroInfoDir = "/usr/share/distro-info"

// Suite is one release of a distribution.
type Suite struct {
	Vendor   string
	Codename string
	// Number is "12" or "22.04". Sid and experimental have testing's number plus one.
	Number string
	// Pocket is what followed the name, as in "bookworm-backports": "backports", "security" and so on.
	Pocket string
	// Released is false for testing, sid, experimental and Ubuntu's development release.
	Released bool
	// Next is the codename of the suite that users upgrade to, or empty if there is none yet.
	Next string
}

// String is the suite's name in an archive: its codename, and its pocket if it has one.
func (s Suite) String() string {
	if s.Pocket == "" {
		return s.Codename
	}
	return s.Codename + "-" + s.Pocket
}

// knownSuites reads the lists once.
var knownSuites = sync.OnceValues(func() (*suites, error) { return readSuites(time.Now()) })

// LookupSuite resolves a codename or an alias such as "stable", perhaps followed by a pocket such as "-backports".
func LookupSuite(name string) (Suite, error) {
	known, err := knownSuites()
	if err != nil {
		return Suite{}, err
	}
	return known.lookup(name)
}

// SuiteNames lists the suites that are still supported, and Debian's aliases. It is empty without distro-info-data.
func SuiteNames() []string {
	known, err := knownSuites()
	if err != nil {
		return nil
	}
	return known.current
}

// HostSuite is the suite that this machine runs, or the Ubuntu or Debian suite that its distribution is made from.
func HostSuite() (Suite, error) {
	release, _ := os.ReadFile("/etc/os-release")
	known, err := knownSuites()
	if err != nil {
		return Suite{}, err
	}
	return known.running(string(release))
}

// running returns the suite of a system that has the given os-release file and this machine's apt.
func (s *suites) running(release string) (Suite, error) {
	for _, key := range []string{"UBUNTU_CODENAME=", "DEBIAN_CODENAME=", "VERSION_CODENAME="} {
		_, rest, found := strings.Cut("\n"+release, "\n"+key)
		if !found {
			continue
		}
		name, _, _ := strings.Cut(rest, "\n")
		suite, err := s.lookup(strings.Trim(name, `"'`))
		if err != nil || suite.Next != "sid" {
			return suite, err
		}
		// Sid's os-release names testing, so only apt can tell the two apart.
		host, err := readHostApt(context.Background())
		if err == nil && host.followsSid() {
			return s.lookup("sid")
		}
		return suite, err
	}
	return Suite{}, errors.New("cannot tell which suite this machine runs\n  name one with --suite")
}

// suites is the content of distro-info-data on one day.
type suites struct {
	all     []Suite
	aliases map[string]string
	current []string // the names worth suggesting
}

func (s *suites) lookup(name string) (Suite, error) {
	codename, pocket, _ := strings.Cut(strings.ToLower(name), "-")
	codename = cmp.Or(s.aliases[codename], codename)
	at := slices.IndexFunc(s.all, func(suite Suite) bool { return suite.Codename == codename })
	if at < 0 {
		return Suite{}, fmt.Errorf("unknown suite %q; %s\n  a very new suite needs a newer distro-info-data package",
			name, suggest.Hint(codename, s.current))
	}
	pockets := []string{"backports", "backports-sloppy", "security", "updates", "proposed", "proposed-updates"}
	if strings.Contains(name, "-") && !slices.Contains(pockets, pocket) {
		return Suite{}, fmt.Errorf("unknown suite %q; after %s-, %s", name, codename, suggest.Hint(pocket, pockets))
	}
	suite := s.all[at]
	suite.Pocket = pocket
	return suite, nil
}

func readSuites(now time.Time) (*suites, error) {
	known := &suites{aliases: map[string]string{"unstable": "sid"}}
	for _, vendor := range []string{Debian, Ubuntu} {
		data, err := os.ReadFile(filepath.Join(DistroInfoDir, vendor+".csv"))
		if err != nil {
			return nil, fmt.Errorf("cannot read the list of suites: %w\n  to install it: apt install distro-info-data", err)
		}
		reader := csv.NewReader(strings.NewReader(string(data)))
		reader.FieldsPerRecord = -1
		rows, err := reader.ReadAll()
		if err != nil {
			return nil, fmt.Errorf("%s.csv of distro-info-data: %w", vendor, err)
		}
		known.add(vendor, rows, now.UTC().Format(time.DateOnly))
	}
	known.current = append(known.current, "oldstable", "stable", "testing", "unstable")
	return known, nil
}

// add takes a vendor's rows, which come oldest first: version, codename, series, created, release, and ends of life.
func (s *suites) add(vendor string, rows [][]string, today string) {
	const version, series, created, release = 0, 2, 3, 4
	lastLTS := -1
	for _, row := range rows {
		if len(row) <= created || row[created] > today { // also skips the heading
			continue
		}
		suite := Suite{Vendor: vendor, Codename: row[series], Number: strings.TrimSuffix(row[version], " LTS")}
		suite.Released = len(row) > release && row[release] != "" && row[release] <= today
		if last := len(s.all) - 1; last >= 0 && s.all[last].Vendor == vendor {
			s.follow(&s.all[last], &suite)
		}
		if strings.HasSuffix(row[version], " LTS") { // its users skip the releases in between, which soon leave the mirrors
			if lastLTS >= 0 {
				s.all[lastLTS].Next = suite.Codename
			}
			lastLTS = len(s.all)
		}
		s.all = append(s.all, suite)
		if len(row) <= release+1 || slices.Max(row[release:]) >= today {
			s.current = append(s.current, suite.Codename)
		}
		switch {
		case vendor == Debian && suite.Released:
			s.aliases["oldoldstable"], s.aliases["oldstable"] = s.aliases["oldstable"], s.aliases["stable"]
			s.aliases["stable"] = suite.Codename
		case vendor == Debian && row[version] != "":
			s.aliases["testing"] = suite.Codename
		case vendor == Ubuntu:
			s.aliases["devel"] = suite.Codename
		}
	}
}

// follow links a suite to the one before it, and numbers sid and experimental.
func (s *suites) follow(before, suite *Suite) {
	if suite.Codename == "experimental" {
		suite.Number = before.Number
		return
	}
	before.Next = suite.Codename
	if number, err := strconv.Atoi(before.Number); err == nil && suite.Number == "" {
		suite.Number = strconv.Itoa(number + 1)
	}
}
