package cli

import (
	"strings"
	"testing"

	"github.com/pirig/pirig/internal/testutil/generated"
	"github.com/pirig/pirig/internal/testutil/markdown"
	"github.com/pirig/pirig/replay/fault"
)

func TestTheDocsHaveTheCatalogue(t *testing.T) {
	const path, lastSentence = "../../../../docs/faults.md", "prints the same table.\n\n"
	prose, _, _ := strings.Cut(markdown.ReadPage(t, path), lastSentence)
	generated.AssertCurrent(t, path, prose+lastSentence+faultsText(fault.Catalogue, true))
}
