// Package finding describes a problem in the user's input: where it is, what it is and what to do next.
//
// A Finding is also an error. An error that wraps one is a verdict against the input (exit status 1);
// any other error is wrong usage or a failure of the tool (exit status 2).
package finding

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/internal/lists"
	"github.com/gpudeb/gpudeb/internal/redact"
)

// Severity says whether a finding stops the work.
type Severity string

// Only an Error stops the work.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Info    Severity = "info"
)

// Finding is one problem. File and Line are zero where it has no place.
type Finding struct {
	Tag      string   `json:"tag"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Remedy   string   `json:"remedy"`
}

// Errorf returns a finding that stops the work.
func Errorf(tag, format string, args ...any) Finding {
	return Finding{Tag: tag, Severity: Error, Message: fmt.Sprintf(format, args...)}
}

// Warnf returns a finding that deserves attention but stops nothing.
func Warnf(tag, format string, args ...any) Finding {
	return Finding{Tag: tag, Severity: Warning, Message: fmt.Sprintf(format, args...)}
}

// Infof returns a finding that only informs.
func Infof(tag, format string, args ...any) Finding {
	return Finding{Tag: tag, Severity: Info, Message: fmt.Sprintf(format, args...)}
}

// At returns f placed in file. Line 0 means the whole file.
func (f Finding) At(file string, line int) Finding {
	f.File, f.Line = file, line
	return f
}

// Remedyf returns f with what the user should do next.
func (f Finding) Remedyf(format string, args ...any) Finding {
	f.Remedy = fmt.Sprintf(format, args...)
	return f
}

// Error gives "file:line: message", with the message's later lines and the remedy indented below.
func (f Finding) Error() string { return f.place() + f.detail() }

// Labelled is Error with the severity and the tag added, for lists.
func (f Finding) Labelled() string {
	first, rest, more := strings.Cut(f.detail(), "\n")
	text := fmt.Sprintf("%s%s: %s [%s]", f.place(), f.Severity, first, f.Tag)
	if more {
		text += "\n" + rest
	}
	return text
}

func (f Finding) place() string {
	switch {
	case f.File == "":
		return ""
	case f.Line == 0:
		return f.File + ": "
	}
	return fmt.Sprintf("%s:%d: ", f.File, f.Line)
}

func (f Finding) detail() string {
	return strings.ReplaceAll(strings.TrimRight(f.Message+"\n"+f.Remedy, "\n"), "\n", "\n  ")
}

// List is findings in the order that they were made. It is an error too.
type List []Finding

// HasErrors reports whether any finding stops the work.
func (l List) HasErrors() bool {
	return slices.ContainsFunc(l, func(f Finding) bool { return f.Severity == Error })
}

// At returns the findings placed in file, or nil if there are none.
func (l List) At(file string, line int) (placed List) {
	for _, f := range l {
		placed = append(placed, f.At(file, line))
	}
	return placed
}

// Of returns the findings of one severity.
func (l List) Of(severity Severity) List {
	return lists.Filter(l, func(f Finding) bool { return f.Severity == severity })
}

// Err returns the findings that stop the work as one error, or nil if there are none.
func (l List) Err() error {
	if !l.HasErrors() {
		return nil
	}
	return l.Of(Error)
}

// AsWarnings returns the list with each error turned into a warning.
func (l List) AsWarnings() List {
	demoted := slices.Clone(l)
	for i := range demoted {
		if demoted[i].Severity == Error {
			demoted[i].Severity = Warning
		}
	}
	return demoted
}

// Redacted returns the list without the passwords and tokens of the addresses in it.
func (l List) Redacted() List {
	clean := slices.Clone(l)
	for i, f := range l {
		clean[i].File, clean[i].Message = redact.Text(f.File), redact.Text(f.Message)
		clean[i].Remedy = redact.Text(f.Remedy)
	}
	return clean
}

func (l List) Error() string { return strings.Join(lists.Map(l, Finding.Error), "\n") }

// MarshalJSON leaves secrets out, and writes an empty list as [], never as null.
func (l List) MarshalJSON() ([]byte, error) {
	return json.Marshal(append([]Finding{}, l.Redacted()...))
}

// From returns the findings that err wraps, or nil if err is not a verdict against the input.
func From(err error) List {
	if list, ok := errors.AsType[List](err); ok {
		return list
	}
	if f, ok := errors.AsType[Finding](err); ok {
		return List{f}
	}
	return nil
}

// Split tells a verdict against the input from a failure of the tool. At most one of its results is set.
func Split(err error) (List, error) {
	if findings := From(err); len(findings) > 0 {
		return findings, nil
	}
	return nil, err
}

// Is reports whether err is a verdict whose first finding has the tag.
func Is(err error, tag string) bool {
	findings := From(err)
	return len(findings) > 0 && findings[0].Tag == tag
}
