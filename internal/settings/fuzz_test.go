package settings_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/settings"
)

// A file is refused by its name, or reads the same as Windows saves it.
func FuzzFile(f *testing.F) {
	type item struct {
		URL    string   `koanf:"url"`
		Events []string `koanf:"events"`
	}
	type config struct {
		DataDir string `koanf:"dataDir"`
		A       struct {
			Port  int               `koanf:"port"`
			On    bool              `koanf:"on"`
			Wait  time.Duration     `koanf:"wait"`
			Share float64           `koanf:"share"`
			Open  map[string]string `koanf:"open"`
			Items []item            `koanf:"items"`
		} `koanf:"a"`
	}
	f.Add("dataDir: ~/d\na:\n  port: 1\n  on: yes\n  wait: 1d2h\n  share: 0.5\n  open: {k: v}\n")
	f.Add("a.items:\n  - &u http://h\n  - {url: *u, events: [x, y]}\n---\na: &a\n  <<: {port: 2}\n  open:\n    k.l: ''\n")
	path := filepath.Join(f.TempDir(), "config.yaml")
	f.Fuzz(func(t *testing.T, text string) {
		load := func(text string) (config, error) {
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			return settings.Load(config{}, settings.Sources{File: path, Home: "/home/me"})
		}
		want, err := load(text)
		if err != nil && !strings.Contains(err.Error(), path) {
			t.Fatalf("the error for %q does not name the file: %v", text, err)
		}
		if err != nil || strings.ContainsAny(text, "\r\ufeff\ufffd") {
			return
		}
		if got, err := load("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q gives %+v, and with a BOM and CRLF %+v (%v)", text, want, got, err)
		}
	})
}

func FuzzDuration(f *testing.F) {
	for _, text := range []string{"90d", "1.5d12h", "106751d23h", "-5s"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := settings.ParseDuration(text)
		if want, plainErr := time.ParseDuration(text); plainErr == nil && (err != nil || got != want) {
			t.Fatalf("%q is %v (%v), want %v", text, got, err, want)
		}
		if got < 0 && !strings.HasPrefix(text, "-") {
			t.Fatalf("%q overflows to %v", text, got)
		}
	})
}
