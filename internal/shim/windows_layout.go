package shim

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// On Windows npm installs pi, pi.cmd and pi.ps1 but no pi.exe, so Node's spawn("pi") fails.
// A shim has the same three launchers, and keeps its executable in a subdirectory that is not on PATH.
const executableSubdirectory = "libexec"

const (
	batchLauncher = "@ECHO off\r\n" +
		"SETLOCAL\r\n" +
		"SET \"dp0=%~dp0\"\r\n" +
		"\"%dp0%\\libexec\\pi.exe\" %*\r\n" +
		"EXIT /b %ERRORLEVEL%\r\n" +
		"REM For clients that read the path of the script from this file: node \"%dp0%\\pi.js\" %*\r\n"
	shellLauncher      = "#!/bin/sh\nexec \"$(dirname \"$0\")/libexec/pi.exe\" \"$@\"\n"
	powerShellLauncher = `$executable = Join-Path $PSScriptRoot 'libexec\pi.exe'
if ($MyInvocation.ExpectingInput) { $input | & $executable @args } else { & $executable @args }
exit $LASTEXITCODE
`
)

// BatchFile returns the path of the launcher for cmd.exe.
func BatchFile(directory string) string { return filepath.Join(directory, "pi.cmd") }

// getLaunchers returns the content of each launcher in a shim directory, by path.
func getLaunchers(directory string) map[string]string {
	launchers := map[string]string{Script(directory): nodeLauncher, BatchFile(directory): batchLauncher}
	if runtime.GOOS == "windows" {
		launchers[filepath.Join(directory, "pi")] = shellLauncher
		launchers[filepath.Join(directory, "pi.ps1")] = powerShellLauncher
	}
	return launchers
}

// FindStandaloneExecutable returns the path of a pi.exe on PATH outside directory.
// It returns "" if there is none, or if the system is not Windows.
func FindStandaloneExecutable(directory string) string {
	if runtime.GOOS != "windows" {
		return ""
	}
	path, _ := FindRealPi("pi.exe", directory)
	return path
}

// shadowStandaloneExecutable puts a copy of program in directory as pi.exe if PATH has another pi.exe,
// which spawn("pi") would otherwise start with the user's keys. If not, it removes an earlier copy.
func shadowStandaloneExecutable(directory, program string) error {
	path := filepath.Join(directory, "pi.exe")
	if FindStandaloneExecutable(directory) != "" {
		return CopyExecutable(program, path)
	}
	return unlink(path)
}

// getShimDirectory returns the directory of the shim to which the pi at path would belong.
func getShimDirectory(path string) string {
	directory := filepath.Dir(path)
	if runtime.GOOS != "windows" || !strings.EqualFold(filepath.Base(directory), executableSubdirectory) {
		return directory
	}
	if _, err := os.Stat(filepath.Join(directory, SettingsFile)); err == nil {
		return directory // the shim itself is named libexec
	}
	return filepath.Dir(directory)
}
