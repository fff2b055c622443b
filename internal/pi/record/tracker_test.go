package record_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pirig/pirig/internal/pi/record"
)

func TestRunTrackerFollowsRunsRetriesAndCompactions(t *testing.T) {
	// A record type that ends in + has "willRetry":true.
	for recordTypes, expected := range map[string]record.RunTracker{
		"agent_start turn_end":                                   {Started: true, Running: true, Unsettled: true},
		"agent_start agent_end":                                  {Started: true, Unsettled: true},
		"agent_start agent_end+":                                 {Started: true, Retrying: true, Unsettled: true},
		"agent_start agent_end+ agent_settled":                   {Started: true},
		"agent_start agent_end auto_retry_start":                 {Started: true, Retrying: true, Unsettled: true},
		"agent_start agent_end+ auto_retry_start auto_retry_end": {Started: true, Unsettled: true},
		"agent_start agent_end compaction_start compaction_end+": {Started: true, RunExpected: true, Unsettled: true},
		"agent_start compaction_start compaction_end+":           {Started: true, Running: true, Unsettled: true},
		"compaction_start compaction_end+ agent_start":           {Started: true, Running: true, Unsettled: true},
		"compaction_start agent_settled":                         {Compacting: true},
	} {
		var actual record.RunTracker
		for field := range strings.FieldsSeq(recordTypes) {
			recordType, willRetry := strings.CutSuffix(field, "+")
			if isBoundary := actual.ApplyRecord(fmt.Sprintf(`{"type":%q,"willRetry":%t}`, recordType, willRetry)); isBoundary == (recordType == "turn_end") {
				t.Errorf("ApplyRecord(%s) = %t", recordType, isBoundary)
			}
		}
		if actual != expected {
			t.Errorf("%s: state is %+v, expected %+v", recordTypes, actual, expected)
		}
	}
}
