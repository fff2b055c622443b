package textfile

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/windows"
)

func TestReadSucceedsWhileAnotherHandleHasDeleteAccess(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal.jsonl")
	if err := os.WriteFile(path, []byte("text"), 0o600); err != nil {
		t.Fatal(err)
	}
	handle, err := windows.CreateFile(windows.StringToUTF16Ptr(path), windows.DELETE, windows.FILE_SHARE_READ, nil, windows.OPEN_EXISTING, 0, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer os.NewFile(uintptr(handle), path).Close()
	if _, err := os.ReadFile(path); err == nil {
		t.Fatal("os.ReadFile succeeded, expected a sharing violation")
	}
	if actual, err := Read(path); err != nil || actual != "text" {
		t.Errorf("Read returned %q (%v), expected %q", actual, err, "text")
	}
}
