package junit_test

import (
	"os"
	"time"

	"github.com/pirig/pirig/cmd/pirig/internal/render/junit"
)

func ExampleWrite() {
	_ = junit.Write(os.Stdout, "demo", []junit.Case{
		{Class: "a", Name: "passes", Time: 1500 * time.Millisecond},
		{Class: "a", Name: `<"fails">`, Time: 250 * time.Millisecond, Failure: "no & no", Detail: "\x1b]]>"},
		{Class: "b", Name: "skipped", Skipped: "later"},
	})
	// Output:
	// <?xml version="1.0" encoding="UTF-8"?>
	// <testsuites>
	//   <testsuite name="demo" tests="3" failures="1" errors="0" skipped="1" time="1.750">
	//     <testcase classname="a" name="passes" time="1.500"></testcase>
	//     <testcase classname="a" name="&lt;&#34;fails&#34;&gt;" time="0.250">
	//       <failure message="no &amp; no">�]]&gt;</failure>
	//     </testcase>
	//     <testcase classname="b" name="skipped" time="0.000">
	//       <skipped message="later"></skipped>
	//     </testcase>
	//   </testsuite>
	// </testsuites>
}
