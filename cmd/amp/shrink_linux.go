package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapProgram lets go of the pages of amp's code and constants, most of which
// only its start or an import needed. Those in use come back from the page cache.
// It is only advice, so errors are passed over.
func unmapProgram() {
	program, _ := os.Readlink("/proc/self/exe")
	maps, _ := os.ReadFile("/proc/self/smaps")
	var from, to uintptr
	isProgram := false
	for line := range strings.Lines(string(maps)) {
		var start, end uintptr
		var access string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &access); err == nil {
			from, to, isProgram = start, end, access[1] != 'w' && strings.HasSuffix(line, " "+program+"\n")
		} else if isProgram && strings.HasPrefix(line, "Anonymous:") && strings.Fields(line)[1] == "0" {
			// A page that a loader or debugger has changed is anonymous, and would be lost.
			for _, advice := range []uintptr{unix.MADV_NOHUGEPAGE, unix.MADV_DONTNEED} {
				_, _, _ = unix.Syscall(unix.SYS_MADVISE, from, to-from, advice)
			}
		}
	}
}
