//go:build unix

package service

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	kardianos "github.com/kardianos/service"
)

const launchd = runtime.GOOS == "darwin"

var systemName = map[string]string{"linux": "linux-systemd", "darwin": "darwin-launchd"}[runtime.GOOS]

// Place is where the system keeps the definition.
func Place() string {
	home, _ := os.UserHomeDir() // Without one, the library says so.
	if launchd {
		return filepath.Join(home, "Library", "LaunchAgents", Name+".plist")
	}
	return filepath.Join(home, ".config", "systemd", "user", Name+".service")
}

// Check tells why this user cannot install or remove the service. The library's errors drop the reason.
func Check() error {
	if launchd {
		return nil
	}
	if said, err := exec.Command("systemctl", "--user", "show", "--property=Version").CombinedOutput(); err != nil {
		return fmt.Errorf("the service needs a systemd for this user, and `systemctl --user` failed (%w); `amp start` works without one\n%s", err, bytes.TrimSpace(said))
	}
	return nil
}

// Run runs work as the service's process.
func Run(ctx context.Context, work func(context.Context) error) error { return work(ctx) }

func configure(config *kardianos.Config, d Definition) (err error) {
	if launchd {
		config.Option["LaunchdConfig"] = launchdPlist(d)
	} else {
		config.Option["SystemdScript"], err = systemdUnit(d)
	}
	return err
}

func installed() bool {
	_, err := os.Stat(Place())
	return err == nil
}

// discard removes what a failed installation has left.
func discard() { _ = os.Remove(Place()) }
