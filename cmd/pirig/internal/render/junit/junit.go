// Package junit writes the XML test reports that CI systems read.
package junit

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"time"
)

// A Case is one test. It passed unless Failure or Skipped is set.
type Case struct {
	Class, Name string
	Time        time.Duration
	Failure     string // in a line
	Skipped     string // why
	Detail      string // the failure's body, or else the test's output
}

type suite struct {
	Name     string     `xml:"name,attr"`
	Tests    int        `xml:"tests,attr"`
	Failures int        `xml:"failures,attr"`
	Errors   int        `xml:"errors,attr"`
	Skipped  int        `xml:"skipped,attr"`
	Time     string     `xml:"time,attr"`
	Cases    []testcase `xml:"testcase"`
}

type testcase struct {
	Class   string   `xml:"classname,attr"`
	Name    string   `xml:"name,attr"`
	Time    string   `xml:"time,attr"`
	Failure *outcome `xml:"failure"`
	Skipped *outcome `xml:"skipped"`
	Output  string   `xml:"system-out,omitempty"`
}

type outcome struct {
	Message string `xml:"message,attr"`
	Body    string `xml:",chardata"`
}

// IsReport reports whether text was written by [Write] with a suite name that starts with "pirig ".
func IsReport(text string) bool {
	return strings.HasPrefix(text, xml.Header+"<testsuites>\n  <testsuite name=\"pirig ") && strings.Count(text, "<testsuite ") == 1
}

// Write writes a report with one suite, whose time is the sum of its cases.
// Characters that XML forbids become U+FFFD.
func Write(w io.Writer, name string, cases []Case) error {
	s := suite{Name: name, Tests: len(cases)}
	var total time.Duration
	for _, c := range cases {
		total += c.Time
		t := testcase{Class: c.Class, Name: c.Name, Time: formatSeconds(c.Time)}
		switch {
		case c.Failure != "":
			t.Failure = &outcome{c.Failure, c.Detail}
			s.Failures++
		case c.Skipped != "":
			t.Skipped, t.Output = &outcome{Message: c.Skipped}, c.Detail
			s.Skipped++
		default:
			t.Output = c.Detail
		}
		s.Cases = append(s.Cases, t)
	}
	s.Time = formatSeconds(total)
	data, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   suite    `xml:"testsuite"`
	}{Suite: s}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	}
	return err
}

func formatSeconds(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }
