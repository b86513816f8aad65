package demo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/sim"
)

// A player acts out one story over and over, as a new agent each time.
type player struct {
	story
	machine *sim.Machine
	speed   float64

	agent   sim.Agent
	context int64 // the tokens that the conversation has grown to
}

// A step is one thing that an agent or its user does, and the pause after it.
type step struct {
	act     func(*player) error
	seconds float64
}

// playAll plays every story until ctx is done or one of them fails.
func playAll(ctx context.Context, machine *sim.Machine, speed float64) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	all := stories()
	results := make(chan error)
	for i, s := range all {
		go func() {
			defer stop()
			p := player{story: s, machine: machine, speed: speed}
			p.pause(ctx, 1.5*float64(i))
			var err error
			for err == nil && ctx.Err() == nil {
				err = p.playOnce(ctx)
			}
			if err != nil {
				err = fmt.Errorf("play %s: %w", s.project, err)
			}
			results <- err
		}()
	}
	var errs []error
	for range all {
		errs = append(errs, <-results)
	}
	return errors.Join(errs...)
}

func (p *player) playOnce(ctx context.Context) (err error) {
	if p.agent, err = p.start(p.machine, projectFolder(p.project)); err != nil {
		return err
	}
	p.context = 0
	p.pause(ctx, 2)
	for _, s := range p.steps {
		if ctx.Err() != nil {
			break
		}
		if err := s.act(p); err != nil {
			return err
		}
		p.pause(ctx, s.seconds)
	}
	if err := p.agent.Exit(); err != nil {
		return err
	}
	p.pause(ctx, 5)
	return removeSession(p.machine.Host().Home, p.agent.SessionID())
}

func projectFolder(name string) string { return "/" + label + "/" + label + "-" + name }

// pause varies its length, so that the stories drift apart.
func (p *player) pause(ctx context.Context, seconds float64) {
	select {
	case <-ctx.Done():
	case <-time.After(time.Duration(seconds * (0.8 + 0.4*rand.Float64()) / p.speed * float64(time.Second))):
	}
}

// modelCall invents the usage of the next call, which finds all earlier ones in the cache.
func (p *player) modelCall() event.Tokens {
	used := event.Tokens{Input: 300 + rand.Int64N(4000), CacheRead: p.context, Output: 60 + rand.Int64N(700)}
	if p.context == 0 {
		used.Input += 14000 // the system prompt and tools
	}
	p.context = used.Total()
	return used
}

// removeSession deletes the files and folders named after a session, which keeps a long demo small.
func removeSession(home, id string) error {
	return filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil // Another player has just removed its own.
		}
		if err != nil || !strings.Contains(entry.Name(), id) {
			return err
		}
		if err := os.RemoveAll(path); err != nil || !entry.IsDir() {
			return err
		}
		return fs.SkipDir
	})
}
