package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pirig/pirig/internal/suggest"
	"github.com/pirig/pirig/scenario"
)

// An apiFlag is the value of --api: one of [scenario.APIs], or "" if the flag is absent.
type apiFlag struct{ api *string }

func (f apiFlag) String() string { return *f.api }

func (apiFlag) Type() string { return "string" }

func (f apiFlag) Set(api string) error {
	if !slices.Contains(scenario.APIs, api) {
		return fmt.Errorf("unknown API; %s", suggest.Hint(api, scenario.APIs))
	}
	*f.api = api
	return nil
}

func listAPIs() string { return strings.Join(scenario.APIs, ", ") + " (default: the first)" }
