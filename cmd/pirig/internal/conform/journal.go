package conform

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/sandbox"
	"github.com/pirig/pirig/internal/sys/textfile"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// facts is what the journals of a case say so far.
type facts struct {
	started    bool
	mode       args.Mode // rpc if any process had that mode, else that of the last
	fired      []*fault.Fault
	runs       int
	working    bool   // pi has a prompt, and has not played all of it
	waitingFor string // what the client has to do before pi goes on
	dialogOpen bool
	finished   bool // nothing more will happen unless the client acts
	idles      int  // how often pi has come to rest
	exit       string
	pids       []int

	hasUnsolicitedRunEnded bool
	promptCount            int
	isAborted              bool // pi has received abort or abort_retry
	toolExecutions         [len(scriptedCalls)]toolExecution
	// steps counts the entries that show progress. Queries do not: an adapter that hangs may poll.
	steps int
}

// A journal follows the files that the fakes of one case write.
type journal struct {
	dir   string
	files []*journalFile
	facts
}

type journalFile struct {
	*os.File
	reader *bufio.Reader
	header string
	line   []byte // the start of the line that is being read
}

// longLine is the length above which a line is passed over. No entry that matters is that long.
const longLine = 64 << 10

// update reads what has been written since the last call.
func (j *journal) update() error {
	entries, err := os.ReadDir(j.dir)
	if err != nil {
		return err
	}
	for _, e := range entries {
		path := filepath.Join(j.dir, e.Name())
		if filepath.Ext(path) != ".jsonl" || slices.ContainsFunc(j.files, func(f *journalFile) bool { return f.Name() == path }) {
			continue
		}
		f, err := textfile.OpenShared(path)
		if err != nil {
			return err
		}
		j.files = append(j.files, &journalFile{File: f, reader: bufio.NewReader(f)})
		j.pids = append(j.pids, sandbox.Pid(path))
	}
	for _, f := range j.files {
		if err := j.read(f); err != nil {
			return err
		}
	}
	return nil
}

func (j *journal) read(f *journalFile) error {
	for {
		chunk, err := f.reader.ReadSlice('\n')
		if len(f.line) <= longLine || f.header == "" {
			f.line = append(f.line, chunk...)
		}
		if err == nil {
			err = j.parse(f)
			f.line = f.line[:0]
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

func (j *journal) parse(f *journalFile) error {
	if f.header != "" && len(f.line) > longLine {
		j.steps++
		return nil
	}
	t, err := transcript.Parse(f.Name(), f.header+string(f.line))
	if err != nil {
		return err
	}
	if f.header == "" {
		f.header = `{"pirig":` + strconv.Itoa(transcript.Format) + "}\n"
		if j.started, j.finished, j.exit = true, false, ""; j.mode != args.ModeRPC {
			j.mode = args.Parse(t.Argv).GetMode()
		}
		j.steps++
	}
	for _, e := range t.Entries {
		j.applyEntry(e)
	}
	return nil
}

func (f *facts) applyEntry(e transcript.Entry) {
	switch typ := wire.TypeOf(e.Data); {
	case e.Kind == transcript.Note:
		f.note(e)
	case e.Kind == transcript.Exit:
		f.finished, f.exit = true, "status "+strconv.Itoa(e.Code)
		if e.Data != "" {
			f.exit = e.Data
		}
	case e.Kind == transcript.EOF || e.Kind == transcript.Signal:
	case e.Kind == transcript.Out && typ == wire.TypeAgentStart:
		f.runs++
	case e.Kind == transcript.Out && typ == wire.TypeAgentEnd && !f.working:
		f.hasUnsolicitedRunEnded = true
	case e.Kind == transcript.In && typ == wire.CmdPrompt:
		f.working, f.finished = true, false
		f.promptCount++
	case e.Kind == transcript.In && (typ == wire.CmdAbort || typ == wire.CmdAbortRetry) && f.working && !f.isAborted:
		f.isAborted = true
	case e.Kind == transcript.Out && (typ == wire.TypeToolStart || typ == wire.TypeToolEnd):
		f.applyToolRecord(typ, e.Data)
	case e.Kind == transcript.In && typ == wire.CmdUIResponse:
		f.dialogOpen = false
	default:
		return
	}
	f.steps++
}

func (f *facts) note(e transcript.Entry) {
	switch e.Topic {
	case transcript.NoteChild:
		pid, _ := strconv.Atoi(e.Data) // the fake wrote it
		f.pids = append(f.pids, pid)
	case transcript.NoteIdle:
		f.working, f.finished, f.waitingFor, f.dialogOpen = false, true, "", false
		f.idles++
	case transcript.NoteWaiting:
		f.finished, f.waitingFor = true, e.Data
	case transcript.NoteFault:
		faults, _ := fault.Parse(e.Data) // the fake wrote it
		for _, fired := range faults {
			if !slices.ContainsFunc(f.fired, func(old *fault.Fault) bool { return old.String() == e.Data }) {
				f.fired = append(f.fired, fired)
			}
			f.dialogOpen = f.dialogOpen || fired.Name == "dialog"
		}
	}
}

func (j *journal) close() {
	for _, f := range j.files {
		_ = f.Close() // they were only read
	}
}
