// Package pgtest runs a real PostgreSQL server, version 15 or later, for tests.
//
// The server lives in a temporary folder, listens on a loopback port of its
// own and asks for a password. Its databases sort text as English does and not
// by bytes, as most real ones do.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// Password is in every URL, and must be in no message.
const Password = "pgtest-made-up-password"

const startTime = 2 * time.Minute

// ErrNotInstalled is a reason to skip a test.
var ErrNotInstalled = errors.New("PostgreSQL is not installed: no initdb on the PATH or in /usr/lib/postgresql")

// A Server is one PostgreSQL process and its files.
type Server struct {
	programs, dir, port string
	settings            []string
	databases           atomic.Int64

	process *exec.Cmd
	exited  chan struct{}
}

// URL returns the address of an empty database, on a server that ends with the test.
func URL(t testing.TB) string {
	t.Helper()
	return New(t).Database(t)
}

// New starts a server that ends with the test, or skips the test where there is
// none to start. Settings are like "fsync=on", which is off unless given.
func New(t testing.TB, settings ...string) *Server {
	t.Helper()
	s, err := Launch(settings...)
	if errors.Is(err, ErrNotInstalled) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// Launch starts a server for several tests to share. The caller closes it.
func Launch(settings ...string) (*Server, error) {
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
		if len(debian) == 0 {
			return nil, ErrNotInstalled
		}
		initdb = slices.Max(debian)
	}
	// The other programs are beside initdb itself, and not always beside a link to it.
	if initdb, err = filepath.EvalSymlinks(initdb); err != nil {
		return nil, err
	}
	s := &Server{programs: filepath.Dir(initdb), settings: settings}
	if s.dir, err = os.MkdirTemp("", "pgtest"); err != nil {
		return nil, err
	}
	if err = s.create(); err == nil {
		err = s.start()
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("start PostgreSQL: %w", err)
	}
	return s, nil
}

func (s *Server) create() error {
	passwordFile := filepath.Join(s.dir, "password")
	if err := os.WriteFile(passwordFile, []byte(Password), 0o600); err != nil {
		return err
	}
	if err := handOver(s.dir, passwordFile); err != nil {
		return err
	}
	output, err := s.command("initdb", "--pgdata=data", "--username=amp", "--pwfile=password", "--auth=scram-sha-256",
		"--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US", "--no-sync").CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	free, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	_, s.port, _ = net.SplitHostPort(free.Addr().String())
	return free.Close()
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), filepath.Join(s.programs, program), args...) //nolint:gosec // PostgreSQL's own programs.
	cmd.Dir, cmd.SysProcAttr = s.dir, unprivileged()
	return cmd
}

func (s *Server) start() error {
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	args := []string{"-D", "data", "-h", "127.0.0.1", "-p", s.port, "-k", "", "-F"}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	process, exited := s.command("postgres", args...), make(chan struct{})
	process.Stderr = log
	if err := process.Start(); err != nil {
		return err
	}
	s.process, s.exited = process, exited
	go func() {
		_ = process.Wait()
		close(exited)
	}()
	for deadline := time.Now().Add(startTime); ; {
		if err = s.exec("SELECT 1"); err == nil || time.Now().After(deadline) {
			return err
		}
		select {
		case <-exited:
			said, _ := os.ReadFile(log.Name())
			return fmt.Errorf("it ended: %s", said)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (s *Server) url(database string) string {
	return "postgres://amp:" + Password + "@127.0.0.1:" + s.port + "/" + database + "?sslmode=disable"
}

func (s *Server) exec(statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), startTime)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.url("postgres"))
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}

// Database makes an empty database, and returns its URL.
func (s *Server) Database(t testing.TB) string {
	t.Helper()
	name := "test" + strconv.FormatInt(s.databases.Add(1), 10)
	if err := s.exec("CREATE DATABASE " + name); err != nil {
		t.Fatal(err)
	}
	return s.url(name)
}

// Schema is a quicker [Server.Database], for tests that can share notices and locks.
func (s *Server) Schema(t testing.TB) string {
	t.Helper()
	name := "test" + strconv.FormatInt(s.databases.Add(1), 10)
	if err := s.exec("CREATE SCHEMA " + name); err != nil {
		t.Fatal(err)
	}
	return s.url("postgres") + "&search_path=" + name
}

// Stop ends the server as a crash would, and keeps its files.
func (s *Server) Stop() {
	if s.process != nil {
		if s.process.Process.Signal(quit) != nil {
			_ = s.process.Process.Kill() // Windows has no signals.
		}
		<-s.exited
		s.process = nil
	}
}

// Restart stops the server if it runs, and returns once it answers again on the same port.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.Stop()
	if err := s.start(); err != nil {
		t.Fatalf("restart PostgreSQL: %v", err)
	}
}

// Close stops the server, and deletes its files.
func (s *Server) Close() {
	s.Stop()
	_ = os.RemoveAll(s.dir)
}
