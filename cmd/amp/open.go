package main

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/internal/client"
)

// launchPatience is how long a launcher has to fail. One that is the browser itself goes on running.
const launchPatience = 2 * time.Second

func openCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "open",
		Short: "Open the dashboard in a browser, signed in",
		Long: "Open the dashboard in a browser, and start the daemon if need be.\n\n" +
			"The link signs one browser in, within two minutes. It does not hold the token.",
		Example: "  amp open\n  amp open --print   # over SSH, with the port forwarded",
		Args:    cobra.NoArgs,
	}
	printOnly := cmd.Flags().Bool("print", false, "print the link, and open no browser")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		daemon, err := app.connectOrStart(cmd.Context())
		if err != nil {
			return err
		}
		if !daemon.Owned() {
			app.warnf("warning: the amp on %s has another data folder, so the link does not sign you in", daemon.Addr)
		}
		link, err := daemon.PageLink(cmd.Context())
		switch {
		case err != nil:
			return err
		case *asJSON:
			return app.printJSON(map[string]string{"url": link})
		case *printOnly:
			app.printf("%s", link)
		default:
			app.browse(daemon.Addr, link)
		}
		return nil
	}
	return cmd
}

func (a *app) connectOrStart(ctx context.Context) (*client.Client, error) {
	daemon, _, err := a.connect(ctx)
	if !errors.Is(err, client.ErrNoDaemon) {
		return daemon, err
	}
	cfg, err := a.loadConfig()
	if err == nil {
		daemon, _, err = a.ensureDaemon(ctx, cfg)
	}
	return daemon, err
}

// browse opens link in a browser, or else prints it.
func (a *app) browse(addr, link string) {
	if err := launchBrowser(link); err != nil {
		_, port, _ := net.SplitHostPort(addr)
		a.warnf("no browser was opened: %v", err)
		a.warnf("open this link within two minutes; from another machine, first run `ssh -L %s:%s HOST`", port, addr)
		a.printf("%s", link)
		return
	}
	a.printf("Opened http://%s in your browser.", addr)
}

func launchBrowser(link string) error {
	var launcher *exec.Cmd
	switch chosen := os.Getenv("BROWSER"); {
	case chosen != "":
		launcher = exec.Command(chosen, link)
	case runtime.GOOS == "darwin":
		launcher = exec.Command("open", link)
	case runtime.GOOS == "windows":
		launcher = exec.Command("rundll32", "url.dll,FileProtocolHandler", link)
	case cmp.Or(os.Getenv("DISPLAY"), os.Getenv("WAYLAND_DISPLAY")) == "":
		return errors.New("there is no display")
	default:
		launcher = exec.Command("xdg-open", link)
	}
	launcher.SysProcAttr = detached()
	if err := launcher.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- launcher.Wait() }()
	select {
	case err := <-exited:
		return err
	case <-time.After(launchPatience):
		return nil
	}
}

// showDemo tells how to sign in to a demo, and at a terminal opens it.
func (a *app) showDemo(ctx context.Context, addr, token string, printOnly bool) {
	a.printf("The demo's own token, for its dashboard and API: %s", token)
	link, err := client.WithToken(addr, token).PageLink(ctx)
	switch {
	case err != nil:
		a.warnf("no link to the dashboard: %v", err)
	case printOnly || !isTerminal(a.stdout):
		a.printf("Its dashboard: %s", link)
	default:
		a.browse(addr, link)
	}
}
