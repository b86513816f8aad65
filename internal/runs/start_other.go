//go:build !linux

package runs

import "github.com/shirou/gopsutil/v4/process"

// startOf is when a live process started, or zero.
func startOf(pid int) int64 {
	p, err := process.NewProcess(int32(pid))
	if err != nil {
		return 0
	}
	started, _ := p.CreateTime()
	return started
}
