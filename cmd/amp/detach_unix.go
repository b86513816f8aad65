//go:build unix

package main

import "syscall"

// detached gives a process a session of its own, out of reach of the
// terminal's interrupt and hang-up.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
