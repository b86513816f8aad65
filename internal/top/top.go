// Package top is the screen of `amp top`: every instance, those that need their
// user first, and the keys that halt, steer and go to one.
//
// Text from the daemon passes [display.Plain] before it is styled, so that an
// agent cannot write to the terminal.
package top

import (
	"context"
	"io"
	"os"
	"sync"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/client"
)

// framesPerSecond is quick enough for typing, and wakes an idle screen less than the default.
const framesPerSecond = 30

// Options is what [Run] needs of its command.
type Options struct {
	// Connect finds the daemon, at first and whenever it is lost.
	Connect func(context.Context) (*client.Client, error)
	// Focus goes to an instance's terminal, and says how far it got.
	Focus func(context.Context, event.Instance) (string, error)
	// Output is the terminal.
	Output io.Writer
	// Sort is one of [Sorts], and Filter the words that an instance must have.
	Sort, Filter string
}

// Run shows the screen until its user quits or ctx is done.
func Run(ctx context.Context, options Options) error {
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	settings := []tea.ProgramOption{tea.WithOutput(options.Output), tea.WithFPS(framesPerSecond), tea.WithoutSignalHandler()}
	if os.Getenv("NO_COLOR") != "" { // Bubble Tea takes only values that read as true.
		settings = append(settings, tea.WithColorProfile(colorprofile.ASCII))
	}
	program := tea.NewProgram(newModel(ctx, options), settings...)
	watching.Go(func() {
		watch(ctx, options.Connect, program.Send)
		program.Quit()
	})
	_, err := program.Run()
	return err
}
