package launch

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
)

const ownEndpoint = "https://own.test/v1"

// redirected lists the endpoints for which a command is given a base URL.
func (w world) redirected(setup *Setup) (endpoints []string) {
	given := strings.Join(append(Env(setup.Env).List(), setup.Command...), " ")
	if i := slices.Index(setup.Command, "--extension"); i > 0 {
		given += w.read(setup.Command[i+1])
	}
	for _, match := range regexp.MustCompile(`9528/run/([a-z0-9-]+)`).FindAllStringSubmatch(given, -1) {
		run, _ := w.daemon.Runs.Find(match[1])
		endpoints = append(endpoints, run.Upstream)
	}
	return endpoints
}

func openCodeURL(url string) string {
	return `{"provider": {"p": {"options": {"apiKey": "made-up-key", "baseURL": "` + url + `"}}}}`
}

func TestAgentWithSeveralProvidersGetsTheProxyAndABaseURLForItsOwnEndpoint(t *testing.T) {
	for name, c := range map[string]struct {
		command string
		env     Env
		files   files
	}{
		"gemini":          {"gemini", Env{"GOOGLE_GEMINI_BASE_URL": ownEndpoint}, nil},
		"kimi":            {"kimi", Env{"KIMI_MODEL_BASE_URL": ownEndpoint}, nil},
		"copilot":         {"copilot", Env{"COPILOT_PROVIDER_BASE_URL": ownEndpoint}, nil},
		"qwen":            {"qwen", Env{"OPENAI_BASE_URL": ownEndpoint}, nil},
		"qwen's flag":     {"qwen --openai-base-url " + ownEndpoint, Env{"OPENAI_BASE_URL": "https://dashscope.aliyuncs.com/v1"}, nil},
		"pi":              {"pi", nil, files{".pi/agent/models.json": "\ufeff{\"providers\": {\r\n\"p\": {\"baseUrl\": \"" + ownEndpoint + "/\"}}}\r\n"}},
		"opencode inline": {"opencode", Env{"OPENCODE_CONFIG_CONTENT": openCodeURL(ownEndpoint)}, files{"app/opencode.json": openCodeURL("https://weaker.test")}},
		"opencode files": {"opencode run hi", Env{"HOST": "own.test"}, files{
			".config/opencode/opencode.json": openCodeURL("https://weaker.test"),
			"app/opencode.jsonc":             "// mine\n" + openCodeURL("https://{env:HOST}/v1"), "app/.git": "",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.files)
			setup, run := w.setUp(Auto, c.env, strings.Fields(c.command)...)
			if got := w.redirected(setup); !slices.Equal(got, []string{ownEndpoint}) || setup.Env["HTTPS_PROXY"] == "" {
				t.Errorf("redirected %q, with the proxy %q", got, setup.Env["HTTPS_PROXY"])
			}
			if strings.Contains(w.read(filepath.Join(w.daemon.Runs.Folder(run.Tag), "run.json")), "made-up-key") {
				t.Error("the run holds the agent's key")
			}
			setup, _ = w.setUp(Proxy, c.env, strings.Fields(c.command)...)
			if got := w.redirected(setup); got != nil {
				t.Errorf("the proxy mode redirected %q", got)
			}
		})
	}
}

func TestAgentThatAmpCannotStandInFrontOfRunsDirectlyWithAReason(t *testing.T) {
	w := newWorld(t, files{".pi/agent/models.json": `{"providers": `})
	for command, want := range map[string]string{
		"cursor-agent -p hi":      "private protocol",
		"gemini --sandbox":        "sandbox",
		"opencode attach address": "server",
		"pi":                      "models.json is not a JSON object",
		"kimi":                    "no endpoint of its own",
	} {
		if _, err := w.try(BaseURL, nil, strings.Fields(command)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", command, err, want)
		}
	}
}

func TestAgentIsKnownThroughALinkOfAnotherName(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links need a privilege")
	}
	w := newWorld(t, nil)
	target := w.write("versions/1/cursor-agent", "")
	w.check(os.Chmod(target, 0o700))
	w.check(os.Symlink(target, filepath.Join(w.home, "agent")))
	if _, err := w.try(Auto, nil, "agent"); err == nil || !strings.Contains(err.Error(), "private protocol") {
		t.Errorf("error = %v", err)
	}
}
