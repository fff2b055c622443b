package wire_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/pirig/pirig/wire"
)

const sampleRecord = `{"type":"message_update","usage":{"a":[-0.5e+3,10,true,false,null,{},[]]},"delta":"é \n \u00e9"}`

func compareWithStandardLibrary(t *testing.T, line string) {
	expected := json.Valid([]byte(line)) && strings.TrimSpace(line)[0] == '{'
	if err := wire.CheckRecord(line); !errors.Is(err, wire.ErrTooDeep) && (err == nil) != expected {
		t.Fatalf("CheckRecord(%q) = %v, expected valid = %t", line, err, expected)
	}
}

func TestCheckRecordAgreesWithTheStandardLibraryOnEverySingleByteEdit(t *testing.T) {
	for i := range len(sampleRecord) {
		compareWithStandardLibrary(t, sampleRecord[:i])
		compareWithStandardLibrary(t, sampleRecord[:i]+sampleRecord[i+1:])
		for c := range 256 {
			compareWithStandardLibrary(t, sampleRecord[:i]+string([]byte{byte(c)})+sampleRecord[i+1:])
		}
	}
}

func TestCheckRecordReportsTheFirstViolation(t *testing.T) {
	brackets := strings.Repeat("[", wire.MaxDepth+1)
	for line, expected := range map[string]error{
		`{"a":"` + brackets + `"}`: nil,
		`{"a":` + brackets:         wire.ErrTooDeep,
		brackets:                   wire.ErrTooDeep,
		`{"a" ` + brackets:         wire.ErrNotObject,
		`{}` + brackets:            wire.ErrNotObject,
		"progress: " + brackets:    wire.ErrNotObject,
	} {
		if actual := wire.CheckRecord(line); !errors.Is(actual, expected) {
			t.Errorf("CheckRecord(%.20q...) = %v, expected %v", line, actual, expected)
		}
	}
}

func FuzzCheckRecord(f *testing.F) {
	f.Add(sampleRecord)
	f.Fuzz(compareWithStandardLibrary)
}
