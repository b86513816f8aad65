package pgtest

import (
	"os"
	"syscall"
)

// quit is PostgreSQL's immediate shutdown.
const quit = syscall.SIGQUIT

// nobody runs the server in root's place, since it refuses to run as root.
const nobody = 65534

// unprivileged also ends the server with a test that is killed.
func unprivileged() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Pdeathsig: quit}
	if os.Geteuid() == 0 {
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return attributes
}

func handOver(paths ...string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	for _, path := range paths {
		if err := os.Chown(path, nobody, nobody); err != nil {
			return err
		}
	}
	return nil
}
