package runs

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// startOf is when a live process started, or zero. It counts ticks since boot,
// which unlike a time of day do not move when the clock is set.
func startOf(pid int) int64 {
	const stateField, startField = 0, 19 // after the name, which may hold anything
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) <= startField || fields[stateField] == "Z" {
		return 0
	}
	ticks, _ := strconv.ParseInt(fields[startField], 10, 64)
	return ticks
}
