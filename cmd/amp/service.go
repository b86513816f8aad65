package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
	"github.com/agent-monitor-proxy/amp/internal/service"
)

func serviceCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "service",
		Short: "Have the system start the daemon, and restart it after a crash",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return usagef("say install or uninstall") },
	}
	install := &cobra.Command{
		Use:   "install",
		Short: "Install and start the service",
		Long: "Install and start a service of systemd, launchd or Windows, with this command's flags and variables.\n\n" +
			"It takes the place of a running daemon, and of an earlier service. `amp stop` and `amp start` work as before.",
	}
	uninstall := &cobra.Command{Use: "uninstall", Short: "Stop and remove the service; history and settings stay"}
	for sub, do := range map[*cobra.Command]func(context.Context, bool) error{install: app.installService, uninstall: app.uninstallService} {
		force := sub.Flags().Bool("force", false, "stop the daemon although agents depend on it")
		sub.Args, sub.RunE = cobra.NoArgs, func(cmd *cobra.Command, _ []string) error { return do(cmd.Context(), *force) }
	}
	cmd.AddCommand(install, uninstall, &cobra.Command{
		Use: "run FILE", Short: "Be the service; the system calls this", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return app.runService(cmd.Context(), args[0]) },
	})
	return cmd
}

func (a *app) installService(ctx context.Context, force bool) error {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	if !cfg.Server.Enabled {
		return errNoListener
	}
	program, err := stableExecutable()
	if err != nil {
		return err
	}
	setup, err := a.serviceSetup(cfg)
	if err == nil {
		err = service.Check()
	}
	if err != nil {
		return err
	}
	dir := datadir.Dir(setup.DataDir)
	for _, replaced := range daemonsInTheWay(dir) {
		if err := a.releaseDependents(replaced, force); err != nil {
			return err
		}
	}

	if err := service.Install(service.Definition{
		Program: program, Args: []string{"service", "run", serviceFile()}, Env: setup.publicEnv(), Password: a.askPassword,
	}); err != nil {
		return err
	}
	if err := setup.save(); err != nil {
		return err
	}
	a.printf("The service is installed in %s", service.Place())
	if dir.Locked() {
		if err := a.stop(ctx, client.Target{Dir: dir}, force); err != nil {
			return err
		}
	}
	child, err := startService(dir)
	if err != nil {
		return err
	}
	daemon, _, err := a.awaitDaemon(ctx, cfg, func() (*childDaemon, error) { return child, nil })
	if err != nil {
		return fmt.Errorf("%w\nthe service stays installed; mend that and run `amp start`, or run `amp service uninstall`", err)
	}
	a.printf("amp started on %s (pid %d)", daemon.URL(), daemon.Health.PID)
	return nil
}

// daemonsInTheWay lists the folders whose daemons a service in dir would end.
func daemonsInTheWay(dir datadir.Dir) (dirs []datadir.Dir) {
	if dir.Locked() {
		dirs = append(dirs, dir)
	}
	if earlier, running := runningService(); running && earlier != dir {
		dirs = append(dirs, earlier)
	}
	return dirs
}

// runningService returns the service's data folder, and whether the daemon there is the service's.
func runningService() (dir datadir.Dir, running bool) {
	setup, err := loadServiceSetup(serviceFile())
	dir = datadir.Dir(setup.DataDir)
	return dir, err == nil && dir.Locked() && service.Running()
}

func (a *app) uninstallService(_ context.Context, force bool) error {
	if dir, running := runningService(); running {
		if err := a.releaseDependents(dir, force); err != nil {
			return err
		}
	}
	existed, err := service.Uninstall()
	if err != nil {
		return err
	}
	if err := os.Remove(serviceFile()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if existed {
		a.printf("The service is stopped and removed.")
	} else {
		a.printf("No service is installed.")
	}
	return nil
}

func (a *app) askPassword(account string) (string, error) {
	fmt.Fprintf(a.stderr, "The service logs on as %s. Password: ", account)
	password, err := term.ReadPassword(int(os.Stdin.Fd()))
	fmt.Fprintln(a.stderr)
	if err != nil {
		return "", fmt.Errorf("read the password from the terminal: %w", err)
	}
	return string(password), nil
}

// runService succeeds at once if the folder has a daemon, so that the system
// does not keep trying, and `amp stop` leaves none behind.
func (a *app) runService(ctx context.Context, file string) error {
	return service.Run(ctx, func(ctx context.Context) error {
		setup, err := loadServiceSetup(file)
		if err != nil {
			return fmt.Errorf("%w; run `amp service install` again", err)
		}
		if err := a.logInBackground(datadir.Dir(setup.DataDir)); err != nil {
			return err
		}
		if err := setup.apply(a); err != nil {
			return err
		}
		cfg, err := a.loadConfig()
		if err != nil {
			return err
		}
		if err = a.runDaemon(ctx, cfg); errors.Is(err, datadir.ErrLocked) {
			a.printf("The service is not needed: %v", err)
			return nil
		}
		return err
	})
}

// startService has the system start the daemon of dir.
func startService(dir datadir.Dir) (*childDaemon, error) {
	child, err := expectDaemon(dir)
	if err != nil {
		return nil, err
	}
	return child, service.Start()
}
