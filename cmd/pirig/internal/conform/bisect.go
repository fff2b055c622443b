package conform

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pirig/pirig/cmd/pirig/internal/compat"
	"github.com/pirig/pirig/wire"
)

// A Bisection names the adjacent releases between which a [Difference] appears.
type Bisection = compat.Bisection

// Bisect reduces a comparison to its first difference whose id contains text, and finds the release that introduces it.
// It runs one case of that difference on oldPi and on each release that it tries.
func (c *Comparison) Bisect(ctx context.Context, opts Options, oldPi RealPi, text string, releases []wire.Version, progress io.Writer) (err error) {
	index := slices.IndexFunc(c.Differences, func(d Difference) bool { return strings.Contains(d.ID(), text) })
	if index < 0 {
		return fmt.Errorf("--bisect %q matches no difference between pi %s and %s; run without --bisect to list them", text, c.Old, c.New)
	}
	difference := c.Differences[index]
	c.Differences, opts = []Difference{difference}, restrictOptions(opts, difference.Cases[:1])
	c.Bisection, err = compat.FindFirstRelease(difference.ID(), c.Old, c.New, releases, func(version string) (bool, error) {
		pi, err := OpenRealPi(ctx, version, progress)
		if err != nil {
			return false, err
		}
		opts.RealPis = []RealPi{oldPi, pi}
		report, err := Run(ctx, opts)
		if err != nil {
			return false, err
		}
		if last := report.Cases[len(report.Cases)-1]; last.Verdict == Skip {
			return false, fmt.Errorf("cannot bisect: the case %s is skipped on pi %s: %s", last.Name, version, last.Detail)
		}
		return slices.ContainsFunc(groupDifferences(report), func(group []Difference) bool { return group[0].ID() == difference.ID() }), nil
	})
	return err
}
