package report

import (
	"cmp"
	"encoding/xml"
	"slices"
	"strings"

	"github.com/gpudeb/gpudeb/builder/result"
	"github.com/gpudeb/gpudeb/finding"
)

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr,omitempty"`
	Seconds  float64     `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Seconds float64       `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit is the report as JUnit's XML, with a test case for each cell and for each of its tests.
// A verdict against the package is a failure, and a cell of which nothing is known is an error.
func (r Report) JUnit() ([]byte, error) {
	suite := junitSuite{Name: "gpudeb"}
	for _, cell := range r.Cells {
		test := junitCase{Class: cell.Source, Name: cell.ID, Seconds: cell.Seconds}
		details := strings.Join(cell.buildDetails(), "\n")
		problem := &junitProblem{Type: string(cell.Status), Message: firstError(cell.Findings), Text: details}
		switch cell.Status {
		case result.Built:
			test.Output = details
		case result.Failed, result.Unbuildable, result.Blocked:
			test.Failure = problem
		default:
			test.Error = problem
		}
		suite.add(test)
		for _, test := range cell.junitTests() {
			suite.add(test)
		}
	}
	if r.Findings.HasErrors() {
		details := strings.Join(labelled(r.Findings), "\n")
		problem := &junitProblem{Type: "report", Message: firstError(r.Findings), Text: details}
		suite.add(junitCase{Class: "gpudeb", Name: "report", Error: problem})
	}
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  ")
	return slices.Concat([]byte(xml.Header), text, []byte("\n")), err
}

func (s *junitSuite) add(test junitCase) {
	s.Cases, s.Tests, s.Seconds = append(s.Cases, test), s.Tests+1, s.Seconds+test.Seconds
	if test.Failure != nil {
		s.Failures++
	}
	if test.Error != nil {
		s.Errors++
	}
	if test.Skipped != nil {
		s.Skipped++
	}
}

// firstError is the first line of the first finding that is an error.
func firstError(findings finding.List) string {
	line, _, _ := strings.Cut(cmp.Or(findings.Of(finding.Error)...).Message, "\n")
	return line
}
