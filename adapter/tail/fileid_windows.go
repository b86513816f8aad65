package tail

import (
	"io/fs"
	"syscall"
)

// fileID is the time of creation, which Windows tells without an open handle.
func fileID(info fs.FileInfo) uint64 {
	return uint64(info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds())
}
