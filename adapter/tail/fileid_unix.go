//go:build unix

package tail

import (
	"io/fs"
	"syscall"
)

// fileID is the inode. The device is left out, since its number can change
// from one boot to the next.
func fileID(info fs.FileInfo) uint64 {
	return info.Sys().(*syscall.Stat_t).Ino
}
