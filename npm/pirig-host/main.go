// Pirig-host is the part of the npm package that runs beside a JavaScript test process.
//
// It creates the fakes and controls them, so they keep running while the test blocks its event loop.
// It reads one [request] per line from stdin and writes one [response] per line to stdout.
// When stdin ends, even because the test was killed, it kills the fakes and removes their files.
//
// "pirig-host SOCKET REQUEST" sends one request to a running host and prints the response.
// That is how the package makes a synchronous call.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/pirig/pirig/internal/sys/localsocket"
)

func main() {
	var err error
	if len(os.Args) == 3 {
		err = forwardRequest(os.Args[1], os.Args[2])
	} else {
		err = runHost()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runHost() error {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a response to a killed test must not prevent the cleanup
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	h, err := newHost()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		h.serveRequests(os.Stdin, os.Stdout)
	}()
	go func() {
		for connection := range h.listener.Connections() {
			go func() {
				defer connection.Close()
				h.serveRequests(connection, connection)
			}()
		}
	}()
	<-ctx.Done()
	return h.close()
}

func forwardRequest(socketPath, line string) error {
	socket, err := localsocket.Dial(socketPath)
	if err != nil {
		return err
	}
	defer socket.Close()
	_, writeErr := io.WriteString(socket, line+"\n")
	response, readErr := bufio.NewReader(socket).ReadString('\n')
	_, printErr := os.Stdout.WriteString(response)
	return errors.Join(writeErr, readErr, printErr)
}
