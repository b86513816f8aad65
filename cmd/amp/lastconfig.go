package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"

	"github.com/agent-monitor-proxy/amp"
	"github.com/agent-monitor-proxy/amp/internal/datadir"
)

// asBeforeFlag starts a daemon with the settings of the last one. amp run
// restarts with it, since its own settings could send keys to other upstreams.
const asBeforeFlag = "as-before"

// flagsToReplace give a new daemon the ports and settings of one that has died.
func flagsToReplace(daemon datadir.Daemon) []string {
	flags := []string{"--" + asBeforeFlag}
	for flag, addr := range map[string]string{"--port=": daemon.Addr, "--proxy-port=": daemon.ProxyAddr} {
		if _, port, err := net.SplitHostPort(addr); err == nil {
			flags = append(flags, flag+port)
		}
	}
	return flags
}

func lastConfigPath(dataDir string) string { return filepath.Join(dataDir, "last-settings.json") }

func saveLastConfig(cfg amp.Config) error {
	text, err := json.Marshal(cfg)
	if err == nil {
		err = atomic.WriteFile(lastConfigPath(cfg.DataDir), bytes.NewReader(text))
	}
	if err != nil {
		return fmt.Errorf("keep the settings for a restart: %w", err)
	}
	return nil
}

// lastConfig returns the settings of the data folder's last daemon, on the ports of now.
func lastConfig(now amp.Config) (amp.Config, error) {
	last := amp.DefaultConfig()
	text, err := os.ReadFile(lastConfigPath(now.DataDir))
	if err == nil {
		err = json.Unmarshal(text, &last)
	}
	if err != nil {
		return last, fmt.Errorf("read the last daemon's settings: %w", err)
	}
	last.DataDir, last.Server.Port, last.Server.ProxyPort = now.DataDir, now.Server.Port, now.Server.ProxyPort
	return last, nil
}
