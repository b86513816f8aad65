package notify

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gen2brain/beeep"
)

// beeep takes the sender's name only from this variable. An embedder's main
// runs later, and so can still set its own.
func init() { beeep.AppName = "amp" }

// A desktop shows notices through the system's notification service.
type desktop struct {
	system string
	show   func(title, body string, icon any) error
	// showing is full during a call of show, which cannot be cancelled. A
	// service that hangs thus costs one goroutine and no more.
	showing chan struct{}
}

func newDesktop(system string) desktop {
	return desktop{system: system, show: beeep.Notify, showing: make(chan struct{}, 1)}
}

func (d desktop) send(ctx context.Context, n notice) error {
	silent := errors.New("the notification service does not answer")
	select {
	case d.showing <- struct{}{}:
	case <-ctx.Done():
		return silent
	}
	shown := make(chan error, 1)
	go func() {
		defer func() { <-d.showing }()
		title, body := desktopText(d.system, n)
		shown <- d.show(title, body, "")
	}()
	select {
	case err := <-shown:
		if err != nil {
			return fmt.Errorf("show the notification: %w", err)
		}
		return nil
	case <-ctx.Done():
		return silent
	}
}

// desktopText keeps a notice's text from being read as markup or code.
func desktopText(system string, n notice) (title, body string) {
	switch system {
	case "darwin":
		return n.Title, n.Message
	case "windows":
		// The text goes unescaped into CDATA, and from there may go into a
		// PowerShell string that expands $(...). No escape suits both.
		lookAlikes := strings.NewReplacer("$", "＄", "`", "｀", "]]>", "]]＞")
		return lookAlikes.Replace(n.Title), lookAlikes.Replace(n.Message)
	default:
		// Only the body is markup, and notify-send would turn \074 into a "<".
		return notAnOption(n.Title), notAnOption(strings.ReplaceAll(escapeMarkup(n.Message), `\`, "&#92;"))
	}
}

// notAnOption is for notify-send and kdialog, which get text as arguments.
func notAnOption(text string) string {
	if strings.HasPrefix(text, "-") {
		return " " + text
	}
	return text
}
