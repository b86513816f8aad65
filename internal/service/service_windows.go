package service

import (
	"context"
	"errors"
	"fmt"
	"os/user"

	kardianos "github.com/kardianos/service"
	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
)

const systemName = "windows-service"

// Place is where the system keeps the definition.
func Place() string { return `HKLM\SYSTEM\CurrentControlSet\Services\` + Name }

// Check tells why this user cannot install or remove the service.
func Check() error {
	if !windows.GetCurrentProcessToken().IsElevated() {
		return errors.New("a Windows service needs a terminal that runs as administrator; `amp start` works without one")
	}
	return nil
}

// Run runs work as the service's process. The library's own loop has no way to
// end unasked, so Windows would take `amp stop` for a crash.
func Run(ctx context.Context, work func(context.Context) error) error {
	h := &handler{ctx: ctx, work: work}
	if err := svc.Run(Name, h); err != nil {
		return fmt.Errorf("run as a service: %w", err)
	}
	return h.err
}

type handler struct {
	ctx  context.Context
	work func(context.Context) error
	err  error
}

func (h *handler) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (ownCode bool, code uint32) {
	ctx, stop := context.WithCancel(h.ctx)
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- h.work(ctx) }()
	status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown}
	for {
		select {
		case h.err = <-ended:
			if h.err != nil {
				return true, 1
			}
			return false, 0
		case request := <-requests:
			switch request.Cmd {
			case svc.Interrogate:
				status <- request.CurrentStatus
			case svc.Stop, svc.Shutdown:
				status <- svc.Status{State: svc.StopPending}
				stop()
			}
		}
	}
}

// configure names the user's account. The default is the system's own, which
// would run a program and settings that the user can change.
func configure(config *kardianos.Config, d Definition) error {
	account, err := user.Current()
	if err != nil {
		return fmt.Errorf("find your account: %w", err)
	}
	config.UserName = account.Username
	config.Option[kardianos.OnFailure], config.Option[kardianos.OnFailureDelayDuration] = kardianos.OnFailureRestart, "5s"
	config.Option["Password"], err = d.Password(account.Username)
	return err
}

func installed() bool {
	unit, err := open(baseConfig())
	if err == nil {
		_, err = unit.Status()
	}
	return !errors.Is(err, kardianos.ErrNotInstalled)
}

// discard removes what a failed installation has left.
func discard() { _, _ = Uninstall() }
