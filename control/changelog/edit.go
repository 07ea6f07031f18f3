package changelog

import (
	"cmp"
	"fmt"
	"math/big"
	"net/mail"
	"strings"
	"time"

	"github.com/gpudeb/gpudeb/internal/plaintext"
)

// AddEntry returns the changelog with entry on top. Source and Maintainer default to the newest entry's.
// Bullet makes the lines for Changes.
func (f *File) AddEntry(entry Entry) (*File, error) {
	text := fmt.Sprintf("%s (%s) %s; urgency=medium\n\n%s\n\n -- %s  %s\n\n",
		cmp.Or(entry.Source, f.top.Source), entry.Version, entry.Distribution, strings.Join(entry.Changes, "\n"),
		plaintext.OneLine(cmp.Or(entry.Maintainer, f.top.Maintainer)), entry.Date.Format(time.RFC1123Z))
	return f.insert(f.start, text)
}

// AddLine returns the changelog with one more change at the end of its newest entry.
func (f *File) AddLine(change string) (*File, error) {
	text := strings.Join(Bullet(change), "\n") + "\n"
	if len(f.Top().Changes) == 0 {
		text = "\n" + text
	}
	return f.insert(f.changesEnd, text)
}

// Record notes a change as dch does: in the newest entry if that is UNRELEASED, and otherwise in a new UNRELEASED one
// with the next revision. An empty maintainer means the newest entry's.
func (f *File) Record(change, maintainer string, now time.Time) (*File, error) {
	if f.Top().Distribution == Unreleased {
		return f.AddLine(change)
	}
	return f.AddEntry(Entry{
		Version: NextRevision(f.Top().Version), Distribution: Unreleased,
		Changes: Bullet(change), Maintainer: maintainer, Date: now,
	})
}

// SetVersion returns the changelog with another version in its newest entry.
func (f *File) SetVersion(number string) (*File, error) {
	return f.replaceInHeading("("+f.Top().Version+")", "("+number+")")
}

// SetSource returns the changelog with another package name in its newest entry.
func (f *File) SetSource(name string) (*File, error) { return f.replaceInHeading(f.Top().Source, name) }

func (f *File) replaceInHeading(old, text string) (*File, error) {
	return Parse(f.Name, []byte(f.text[:f.start]+strings.Replace(f.text[f.start:], old, text, 1)))
}

func (f *File) insert(at int, text string) (*File, error) {
	text = strings.ReplaceAll(text, "\n", plaintext.Newline(f.text))
	return Parse(f.Name, []byte(f.text[:at]+text+f.text[at:]))
}

// Bullet returns the lines of one change, wrapped to 80 columns. Line breaks in change count as spaces.
func Bullet(change string) []string { return plaintext.Wrap("  * ", change, 79) }

// NextRevision raises the number that a version ends in, or appends 1 if it ends in none.
func NextRevision(number string) string {
	stem := strings.TrimRight(number, "0123456789")
	last, _ := new(big.Int).SetString("0"+number[len(stem):], 10)
	return stem + last.Add(last, big.NewInt(1)).String()
}

// Author returns "Name <address>" from the variables that dch reads, or "" if they do not give both.
func Author(getenv func(string) string) string {
	name, address := getenv("DEBFULLNAME"), cmp.Or(getenv("DEBEMAIL"), getenv("EMAIL"))
	if parsed, err := mail.ParseAddress(address); err == nil {
		name, address = cmp.Or(name, parsed.Name), parsed.Address
	}
	name = cmp.Or(name, getenv("NAME"))
	if name == "" || address == "" {
		return ""
	}
	return plaintext.OneLine(name + " <" + address + ">")
}
