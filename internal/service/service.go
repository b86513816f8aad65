// Package service has the system run amp for one user: as a user unit of
// systemd, an agent of launchd, or a Windows service under the user's account.
// The system starts it again after a crash, and not after it has exited with 0.
package service

import (
	"errors"
	"fmt"

	kardianos "github.com/kardianos/service"
)

// Name is what the system calls the service. "amp" is another product's.
const Name = "agent-monitor-proxy"

const description = "amp, which watches AI coding agents"

// A Definition is what the system runs. Other users may be able to read it.
type Definition struct {
	// Program is an absolute path.
	Program string
	Args    []string
	Env     map[string]string
	// Password asks for the account's password. Only Windows needs it.
	Password func(account string) (string, error)
}

// Install defines the service, in place of any that exists, and does not start it.
func Install(d Definition) error {
	config := baseConfig()
	config.Executable, config.Arguments, config.EnvVars = d.Program, d.Args, d.Env
	if err := configure(config, d); err != nil {
		return err
	}
	if _, err := Uninstall(); err != nil {
		return err
	}
	unit, err := open(config)
	if err != nil {
		return err
	}
	if err := unit.Install(); err != nil {
		discard()
		return fmt.Errorf("install the service: %w", err)
	}
	return nil
}

// Uninstall stops and removes the service, and reports whether there was one.
func Uninstall() (existed bool, err error) {
	if !installed() {
		return false, nil
	}
	if err := Check(); err != nil {
		return true, err
	}
	unit, err := open(baseConfig())
	if err != nil {
		return true, err
	}
	_ = unit.Stop() // Some systems refuse to stop what is not running.
	if err := unit.Uninstall(); err != nil {
		return true, fmt.Errorf("remove the service: %w", err)
	}
	return true, nil
}

// Running reports whether the system has a process of the service.
func Running() bool {
	unit, err := open(baseConfig())
	if err != nil {
		return false
	}
	status, _ := unit.Status()
	return status == kardianos.StatusRunning
}

// Start asks the system to start the service, unless it is running.
func Start() error {
	if !installed() {
		return errors.New("the service's definition is gone")
	}
	unit, err := open(baseConfig())
	if err != nil {
		return err
	}
	running := Running()
	if !running {
		_ = unit.Stop() // launchd keeps a job that has exited, and will not load it twice.
	}
	// To systemd a pause before a restart is running too, and this ends the pause.
	if err := unit.Start(); err != nil && !running {
		return fmt.Errorf("start the service: %w", err)
	}
	return nil
}

func baseConfig() *kardianos.Config {
	return &kardianos.Config{Name: Name, Description: description, Option: kardianos.KeyValue{"UserService": true}}
}

// open passes over the library's choice of a system. The others that it knows
// on Linux have no services for one user.
func open(config *kardianos.Config) (kardianos.Service, error) {
	for _, system := range kardianos.AvailableSystems() {
		if system.String() == systemName {
			return system.New(nil, config)
		}
	}
	return nil, errors.New("amp has no service for this system; use `amp start`")
}
