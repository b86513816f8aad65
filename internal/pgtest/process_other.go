//go:build !linux

package pgtest

import "syscall"

// quit is PostgreSQL's immediate shutdown.
const quit = syscall.SIGQUIT

func unprivileged() *syscall.SysProcAttr { return nil }

func handOver(...string) error { return nil }
