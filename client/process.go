package client

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"

	"github.com/pirig/pirig/internal/pi/executable"
	"github.com/pirig/pirig/internal/sys/child"
)

func startPi(opts Options) (*child.Process, error) {
	if opts.InProcess != nil {
		return child.StartFunc(func(ctx context.Context, stdin io.Reader, stdout io.WriteCloser, stderr io.Writer) int {
			return opts.InProcess(ctx, opts.buildPiArgs(), stdin, stdout, stderr)
		}), nil
	}
	argv, err := executable.FindCommand(opts.Bin)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(argv[0], slices.Concat(argv[1:], opts.BinArgs, opts.buildPiArgs())...)
	cmd.Dir, cmd.Env = opts.Dir, opts.buildEnvironment()
	process, err := child.Start(cmd)
	if err != nil {
		return nil, fmt.Errorf("cannot start pi: %w", err)
	}
	return process, nil
}
