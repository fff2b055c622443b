package client_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/internal/sys/child"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/wire"
)

// expectEndAfter checks that a turn ends after exactly d of synctest's time.
func (p *mockPi) expectEndAfter(turn *client.Turn, d time.Duration) {
	p.Helper()
	start := time.Now()
	<-turn.Done()
	if time.Since(start) != d {
		p.Fatalf("the turn ended after %v, expected %v", time.Since(start), d)
	}
}

func TestEventsResetTheIdleTimeoutAndQueryResponsesDoNot(t *testing.T) {
	runWithMockPi(t, client.Options{}, func(p *mockPi) {
		time.Sleep(time.Hour)
		turn := p.startTurn(p.Context(), "a")
		time.Sleep(4 * time.Minute)
		p.writeLines(buildDelta("b"))
		time.Sleep(4 * time.Minute)
		go func() { _, _ = p.Call(p.Context(), wire.CmdGetState, nil) }()
		p.respondIdle()
		p.expectEndAfter(turn, client.DefaultIdleTimeout-4*time.Minute)
		p.expectError(waitForError(turn), client.ErrIdle)
		<-p.Done()
		_, err := p.Call(p.Context(), wire.CmdGetState, nil)
		for _, later := range []error{err, waitForError(p.Send(p.Context(), hello)), p.Steer(p.Context(), hello)} {
			p.expectError(later, client.ErrClosed)
			p.expectError(later, client.ErrIdle)
		}
	})
}

func TestAnAnnouncedRetryDelayIsNotIdleTime(t *testing.T) {
	runWithMockPi(t, client.Options{IdleTimeout: time.Second}, func(p *mockPi) {
		turn := p.startTurn(p.Context(), "a")
		p.writeLines(`{"type":"auto_retry_start","delayMs":60000}`)
		p.expectEndAfter(turn, 61*time.Second)
	})
}

func TestCallWithoutAResponseHitsTheIdleTimeout(t *testing.T) {
	runWithMockPi(t, client.Options{}, func(p *mockPi) {
		_, err := p.Call(p.Context(), wire.CmdGetMessages, nil)
		p.expectError(err, client.ErrIdle)
	})
}

func TestAnOpenDialogPausesTheIdleTimeout(t *testing.T) {
	slowHandler := func(_ context.Context, d client.Dialog) client.Answer {
		time.Sleep(time.Hour)
		return client.Confirm(d.Title == "Allow?")
	}
	runWithMockPi(t, client.Options{OnDialog: slowHandler}, func(p *mockPi) {
		turn := p.startTurn(p.Context(), "a")
		p.writeLines(confirm)
		p.expectEndAfter(turn, time.Hour+client.DefaultIdleTimeout)
		if actual := p.expectCommand(wire.CmdUIResponse); actual != `{"id":"d1","type":"extension_ui_response","confirmed":true}` {
			p.Errorf("pi received %s", actual)
		}
	})
}

func TestADialogEndsWithACancelOrItsTimeout(t *testing.T) {
	blockingHandler := func(ctx context.Context, _ client.Dialog) client.Answer {
		<-ctx.Done()
		return client.Confirm(true)
	}
	runWithMockPi(t, client.Options{OnDialog: blockingHandler}, func(p *mockPi) {
		turn := p.startTurn(p.Context(), "a")
		p.writeLines(`{"type":"extension_ui_request","id":"d0","method":"input","timeout":50}`)
		time.Sleep(50 * time.Millisecond)
		timedOut := p.expectCommand(wire.CmdUIResponse)
		p.writeLines(confirm)
		turn.Cancel()
		p.expectCommand(wire.CmdAbort)
		for _, actual := range []string{timedOut, p.expectCommand(wire.CmdUIResponse)} {
			if !strings.HasSuffix(actual, `"cancelled":true}`) {
				p.Errorf("pi received %s", actual)
			}
		}
		p.expectNoCommand()
	})
}

func TestAnIgnoredAbortEndsPi(t *testing.T) {
	runWithMockPi(t, client.Options{}, func(p *mockPi) {
		turn := p.startTurn(p.Context(), "a")
		turn.Cancel()
		p.expectEndAfter(turn, client.DefaultAbortTimeout)
		expectTurn(p, turn, mapper.Cancelled, "a")
		p.expectError(waitForError(p.Send(p.Context(), hello)), client.ErrAbortIgnored)
	})
}

func TestBusyPiIsProbedAgain(t *testing.T) {
	runWithMockPi(t, client.Options{}, func(p *mockPi) {
		turn := p.startTurn(p.Context(), "a")
		p.writeLines(agentEnd)
		for range 20 {
			p.writeLines(buildResponse(p.expectCommand(wire.CmdGetState), true, `"data":{"isCompacting":true}`))
			time.Sleep(time.Second)
		}
		p.respondIdle()
		expectTurn(p, turn, mapper.Completed, "a")
	})
}

func TestOutputAboveALimitEndsTheTurnImmediately(t *testing.T) {
	for line, cause := range map[string]error{
		buildDelta(strings.Repeat("x", 100_000)):         wire.ErrLineTooLong,
		`{"type":"x","a":` + strings.Repeat("[", 50_000): wire.ErrTooDeep,
	} {
		runWithMockPi(t, client.Options{MaxLine: 100_000}, func(p *mockPi) {
			turn := p.startTurn(p.Context(), "a")
			p.writeLines(line)
			p.expectEndAfter(turn, 0)
			p.expectError(waitForError(turn), cause)
		})
	}
}

func TestErrorsQuoteStderrWithSecretsRedacted(t *testing.T) {
	opts := client.Options{ExtraEnv: []string{"LAB_API_KEY=key-from-the-env"}, Args: []string{"--api-key", "key-from-an-arg"}}
	runWithMockPi(t, opts, func(p *mockPi) {
		turn := p.startTurn(p.Context(), "a")
		_, _ = io.WriteString(p.stderr, strings.Repeat("noise\n", 100_000)+"bad key-from-the-env or key-from-an-arg\n")
		p.exit <- 7
		exit, ok := errors.AsType[*client.ExitError](waitForError(turn))
		message := readTurn(p, turn).message
		if !ok || exit.Code != 7 || len(message) > 5000 || strings.Contains(message, "key-from") || !strings.Contains(message, "noise\nbad ") {
			p.Errorf("actual: %v and the message %q", exit, message)
		}
	})
}

func TestAnExitSoonAfterAFailedWriteIsReportedAsTheCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := must(client.Connect(t.Context(), client.Options{
			InProcess: func(_ context.Context, _ []string, stdin io.Reader, stdout io.WriteCloser, _ io.Writer) int {
				command := string(must(wire.NewReader(stdin, 0).Next()))
				_ = stdin.(io.Closer).Close()
				_, _ = io.WriteString(stdout, buildResponse(command, true, idleState)+"\n")
				time.Sleep(child.DrainTimeout - time.Millisecond)
				return 3
			},
		}))
		defer c.Close()
		err := waitForError(c.Send(t.Context(), hello))
		if exit, ok := errors.AsType[*client.ExitError](err); !ok || exit.Code != 3 {
			t.Errorf("expected the exit status 3, actual %v", err)
		}
	})
}

func TestConnectTimesOutWithoutAResponse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := client.Connect(t.Context(), client.Options{
			InProcess: func(ctx context.Context, _ []string, _ io.Reader, _ io.WriteCloser, stderr io.Writer) int {
				_, _ = io.WriteString(stderr, "loading")
				<-ctx.Done()
				return 143
			},
		})
		if !errors.Is(err, context.DeadlineExceeded) || !errors.Is(err, client.ErrConnect) || !strings.Contains(err.Error(), "loading") {
			t.Errorf("actual: %v", err)
		}
	})
}
