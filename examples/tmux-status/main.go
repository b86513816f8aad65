// Tmux-status asks amp's REST API once and prints a line for tmux's status bar.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func main() {
	url := flag.String("url", "http://localhost:9527", "amp's address")
	flag.Parse()
	fmt.Println(statusLine(*url))
}

func statusLine(url string) string {
	instances, err := fetch(url)
	if err != nil {
		return "#[dim]amp: " + literal(err.Error()) + "#[default]"
	}
	var waiting, parts []string
	count := map[event.State]int{}
	for _, instance := range instances {
		count[instance.State]++
		if instance.State == event.Waiting {
			waiting = append(waiting, name(instance))
		}
	}
	if len(waiting) > 0 {
		parts = append(parts, "#[fg=black,bg=yellow] needs you: "+literal(strings.Join(waiting, ", "))+" #[default]")
	}
	if working := count[event.Thinking] + count[event.Executing]; working > 0 {
		parts = append(parts, fmt.Sprintf("%d working", working))
	}
	if done := count[event.Completed]; done > 0 {
		parts = append(parts, fmt.Sprintf("%d done", done))
	}
	if idle := count[event.Idle]; idle > 0 {
		parts = append(parts, fmt.Sprintf("%d idle", idle))
	}
	return strings.Join(parts, " ")
}

func fetch(url string) ([]event.Instance, error) {
	client := http.Client{Timeout: 5 * time.Second}
	response, err := client.Get(url + "/api/instances")
	if err != nil {
		return nil, errors.New("off") // the bar has no room for more
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(response.Status)
	}
	var instances []event.Instance
	err = json.NewDecoder(response.Body).Decode(&instances)
	return instances, err
}

// name is the project's, with a question mark where the state is a guess.
func name(instance event.Instance) string {
	name := instance.ID
	if instance.ProjectPath != "" {
		name = filepath.Base(instance.ProjectPath)
	}
	if instance.Guessed {
		name += "?"
	}
	return name
}

// literal keeps tmux from reading text as a format or a style.
func literal(text string) string {
	printable := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
	return strings.ReplaceAll(printable, "#", "##")
}
