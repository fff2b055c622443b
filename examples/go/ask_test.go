package ask

import (
	"slices"
	"strings"
	"testing"

	"github.com/pirig/pirig/pitest"
)

func TestAskWaitsForARetry(t *testing.T) {
	t.Parallel()
	pi := pitest.New(t, "../files.yaml", pitest.Faults("retry-partial"))
	responseText, err := Ask(t.Context(), pi.Path, "list the files")
	if responseText != "There is one file." || err != nil {
		t.Errorf("expected the final response, actual %q with error %v", responseText, err)
	}
	if prompts := pi.Prompts(); !slices.Equal(prompts, []string{"list the files"}) {
		t.Errorf("expected one prompt, actual %q", prompts)
	}
}

func TestAskReportsACrash(t *testing.T) {
	t.Parallel()
	pi := pitest.New(t, "../files.yaml", pitest.Faults(`crash:message="out of memory"`))
	if _, err := Ask(t.Context(), pi.Path, "list the files"); err == nil || !strings.Contains(err.Error(), "out of memory") {
		t.Errorf("expected an error with pi's stderr, actual %v", err)
	}
}
