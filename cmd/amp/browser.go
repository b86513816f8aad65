package main

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/natefinch/atomic"
)

const (
	// launchPatience is how long a launcher has to fail. One that is the browser itself goes on running.
	launchPatience = 2 * time.Second

	signInName = "amp-sign-in.html"
	signInPage = `<!doctype html><meta charset="utf-8"><title>amp</title>
<meta http-equiv="refresh" content="0;url=%[1]s"><a href="%[1]s">Open amp</a>
`
)

// browse opens link in a browser, and prints it in case that cannot follow it.
func (a *app) browse(addr, link, dataDir string) {
	if err := launchBrowser(link, dataDir); err != nil {
		_, port, _ := net.SplitHostPort(addr)
		a.warnf("no browser was opened: %v", err)
		a.warnf("open this link within two minutes; from another machine, first run `ssh -L %s:%s HOST`", port, addr)
		a.printf("%s", link)
		return
	}
	page, _, _ := strings.Cut(link, "#")
	a.printf("Opened %s in your browser.", strings.TrimSuffix(page, "/"))
	a.printf("If it is not there, open this within two minutes: %s", link)
}

func launchBrowser(link, dataDir string) (err error) {
	var command []string
	switch chosen := os.Getenv("BROWSER"); {
	case chosen != "":
		command = []string{chosen}
	case runtime.GOOS == "darwin":
		command = []string{"open"}
	case runtime.GOOS == "windows":
		command = []string{"rundll32", "url.dll,FileProtocolHandler"}
	case cmp.Or(os.Getenv("DISPLAY"), os.Getenv("WAYLAND_DISPLAY")) == "":
		return errors.New("there is no display")
	default:
		command = []string{"xdg-open"}
	}
	// Only Windows hides a program's arguments from other users, who could redeem the ticket first.
	if strings.Contains(link, "#") && runtime.GOOS != "windows" {
		if link, err = writeSignIn(cmp.Or(snapFolder(command[0]), dataDir), link); err != nil {
			return err
		}
	}
	launcher := exec.Command(command[0], append(command[1:], link)...)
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

// writeSignIn leaves a page that leads to link, for its owner alone, and returns its path.
func writeSignIn(folder, link string) (string, error) {
	path, err := filepath.Abs(filepath.Join(folder, signInName))
	if err != nil {
		return "", err
	}
	_ = os.Remove(path) // A new file is private, but one that replaces another takes its mode.
	return path, atomic.WriteFile(path, strings.NewReader(fmt.Sprintf(signInPage, html.EscapeString(link))))
}

// snapFolder is the browser's own folder if it is a snap, which can read neither
// hidden folders nor the temporary one. Otherwise it is empty.
func snapFolder(launcher string) string {
	name := filepath.Base(launcher)
	if name == "xdg-open" {
		entry, _ := exec.Command("xdg-mime", "query", "default", "text/html").Output()
		name, _, _ = strings.Cut(string(entry), "_") // A snap's is SNAP_APP.desktop.
	}
	home, _ := os.UserHomeDir()
	folder := filepath.Join(home, "snap", name, "common")
	if _, err := os.Stat(folder); err != nil {
		return ""
	}
	return folder
}
