//go:build live && linux

package bench

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/internal/testutil/programs"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// getProgram returns the path of pirig or fakepi, built from the checkout.
func getProgram(b *testing.B, name string) string {
	return filepath.Join(programs.GetDirectory(b), name)
}

// runCommand runs a command that must succeed.
func runCommand(b *testing.B, argv ...string) {
	if out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
		b.Fatalf("%q: %v: %.2000s", argv, err, out)
	}
}

// getGorootPath names a file that comes with Go: text that nothing here was tuned to.
func getGorootPath(path ...string) string {
	return filepath.Join(strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output()))), filepath.Join(path...))
}

func getGoldenPath(name string) string {
	return must(filepath.Abs(filepath.Join("..", "golden", wire.Newest.String(), name+".jsonl")))
}

// A program is a way to start something that speaks pi's protocol.
type program struct {
	argv, env []string
	dir       string
}

// coalesceFault removes the fake's waits for the client, which would dominate a run of many turns.
const (
	coalesceFault   = "coalesce:turn=all"
	coalesceSetting = replay.EnvFaults + "=" + coalesceFault
)

func newFake(b *testing.B, fakepi, fixture string, settings ...string) program {
	return program{argv: []string{fakepi}, env: append(settings, replay.EnvFixture+"="+fixture, replay.EnvHome+"="+b.TempDir())}
}

func installPi(b *testing.B, v wire.Version) realpi.Program {
	return must(realpi.Install(b.Context(), v.String(), b.Output()))
}

func newRealPi(b *testing.B, v wire.Version, s *scenario.Scenario) program {
	pi := must(realpi.Start(installPi(b, v), s, realpi.Options{}))
	b.Cleanup(func() { check(pi.Close()) })
	return program{pi.Argv, pi.Env, pi.Dir}
}

// A child is a program that has been started.
type child struct {
	*exec.Cmd
	stdin  io.WriteCloser
	stdout io.Reader
	stderr bytes.Buffer
	buffer []byte
	tail   []byte // the end of the output of the last exchange
}

// start starts p in pi's RPC mode.
func (p program) start(args ...string) *child {
	return p.spawn(append([]string{"--mode", "rpc"}, args...)...)
}

func (p program) spawn(args ...string) *child {
	c := &child{Cmd: exec.Command(p.argv[0], slices.Concat(p.argv[1:], args)...), buffer: make([]byte, 64<<10)}
	c.Env, c.Dir, c.Stderr = append([]string{}, p.env...), p.dir, &c.stderr
	c.stdin, c.stdout = must(c.StdinPipe()), must(c.StdoutPipe())
	check(c.Start())
	return c
}

// exchange writes a command, and reads until what it has read ends with a line that holds mark. It returns how many bytes came.
func (c *child) exchange(command, mark string) (total int) {
	_, _ = io.WriteString(c.stdin, command+"\n") // the empty program may have ended
	const window = 2048
	for tail := []byte(nil); ; {
		n := must(c.stdout.Read(c.buffer))
		total += n
		tail = append(tail[max(len(tail)-window, 0):], c.buffer[max(n-window, 0):n]...)
		if tail[len(tail)-1] == '\n' && bytes.Contains(tail, []byte(mark)) {
			c.tail = tail
			return total
		}
	}
}

func (c *child) stop() {
	check(c.stdin.Close())
	must(io.Copy(io.Discard, c.stdout))
	if err := c.Wait(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, &c.stderr))
	}
}

// mebibytes reads a figure of /proc, such as "VmHWM" of "status".
func (c *child) mebibytes(file, key string) float64 {
	_, rest, _ := strings.Cut(string(must(os.ReadFile("/proc/"+strconv.Itoa(c.Process.Pid)+"/"+file))), "\n"+key+":")
	return must(strconv.ParseFloat(strings.Fields(rest)[0], 64)) / 1024
}

const (
	getState = `{"type":"get_state"}`
	settled  = `_settled"` // a mark that starts with a quote is slow to search for, and that would be timed too
)

func encodePrompt(text string) string { return `{"type":"prompt","message":` + wire.Quote(text) + `}` }

// times collects the durations of one contestant.
type times []time.Duration

func (t *times) measure(do func()) {
	start := time.Now()
	do()
	*t = append(*t, time.Since(start))
}

func (t times) median() float64 { return slices.Sorted(slices.Values(t))[len(t)/2].Seconds() * 1000 }

// computeRatio returns the median ratio to another contestant, round by round, which a machine that changes speed does not upset.
// low and high bound that median with 95% confidence.
func (t times) computeRatio(other times) (low, median, high float64) {
	ratios := make([]float64, len(t))
	for i := range t {
		ratios[i] = float64(t[i]) / float64(other[i])
	}
	slices.Sort(ratios)
	middle, margin := len(t)/2, int(math.Ceil(0.98*math.Sqrt(float64(len(t)))))
	return ratios[max(middle-margin, 0)], ratios[middle], ratios[min(middle+margin, len(t)-1)]
}
