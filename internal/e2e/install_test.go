//go:build agents && linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/scripted"
)

const (
	module = "github.com/agent-monitor-proxy/amp"
	// goPlacesFile, beside the built amp, tells an isolated test where Go's caches are.
	goPlacesFile = "go-places"
)

var noteGoPlaces = sync.OnceValue(func() error {
	places, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(filepath.Dir(builtAmp), goPlacesFile), places, 0o600)
})

// withOrigin runs test on a machine that has Go's caches, and the checkout's
// files as the repository $ORIGIN. $CHECKOUT is the checkout.
func withOrigin(t *testing.T, test func(m *machine)) {
	if *ampPath == "" {
		if err := noteGoPlaces(); err != nil {
			t.Fatal(err)
		}
	}
	isolated(t, func(m *machine) {
		text, err := os.ReadFile(filepath.Join(filepath.Dir(*ampPath), goPlacesFile))
		m.check(err)
		places := strings.Split(string(text), "\n")
		checkout, err := filepath.Abs("../..")
		m.check(err)
		for name, value := range map[string]string{
			"GOCACHE": places[0], "GOMODCACHE": places[1], "GOPROXY": "off", "GOSUMDB": "off", "CGO_ENABLED": "0",
			"CHECKOUT": checkout, "ORIGIN": "file://" + m.home + "/amp.git",
		} {
			m.Setenv(name, value)
		}
		m.write(".gitconfig", "[safe]\ndirectory = *\n[user]\nname = test\nemail = test@example.com\n")
		m.script(`git init -q --bare -b main ~/amp.git
			cd "$CHECKOUT"; export GIT_DIR=~/amp.git GIT_WORK_TREE=$CHECKOUT
			git add -A; git commit -q -m "Take the checkout as it is"`)
		test(m)
	})
}

// script runs text in bash, in the project, and returns its output.
func (m *machine) script(text string) string {
	m.Helper()
	cmd := exec.Command("bash", "-euc", text)
	cmd.Dir = m.project
	var problems strings.Builder
	cmd.Stderr = &problems
	out, err := cmd.Output()
	if err != nil {
		m.Fatalf("%s: %v\n%s%s", text, err, out, &problems)
	}
	return string(out)
}

// seesARun is amp's main job: a real agent's turn is published, with exact tokens.
func (m *machine) seesARun(amp *feed) {
	m.Helper()
	m.provider.Script("Say hello", scripted.Reply("Hello there."))
	p := m.run(claudePrint, "Say hello")
	p.succeeds()
	i := amp.find(claudePrint, p.pid())
	i.reaches(event.Completed, "")
	i.exitsHavingUsed(m.provider.Ledger())
}

// The clone is mounted in the checkout's place, where the build cache knows its
// packages. That place is empty by the time that amp runs.
const inAClone = `
git clone -q "$ORIGIN" ~/clone
mount --bind ~/clone "$CHECKOUT"
cd "$CHECKOUT"
%s
mount -t tmpfs none "$CHECKOUT"`

func (m *machine) installedAmpWorks() {
	m.Helper()
	m.Setenv("PATH", filepath.Join(m.home, "bin")+":"+os.Getenv("PATH"))
	equal(m, "amp on the path", m.script("command -v amp"), m.home+"/bin/amp\n")
	m.script("amp start")
	m.seesARun(m.connect())
	equal(m, "history has the session", strings.Contains(m.script("amp sessions"), "claude-code"), true)
	m.script("amp stop")
}

func needsMounts(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root may mount in the isolate")
	}
}

func TestAmpInstalledFromACloneWorks(t *testing.T) {
	needsMounts(t)
	withOrigin(t, func(m *machine) {
		m.script(fmt.Sprintf(inAClone, `GOBIN=~/bin go install -ldflags='-s -w' ./cmd/amp`))
		m.installedAmpWorks()
	})
}

func TestAmpFromAReleaseArchiveWorks(t *testing.T) {
	needsMounts(t)
	withOrigin(t, func(m *machine) {
		m.script(fmt.Sprintf(inAClone, `RELEASE_TRIAL=1 .ci/release v1.2.3 ~/dist linux/`+runtime.GOARCH))
		m.script(`cd ~/dist; sha256sum -c SHA256SUMS; tar -xzf amp_1.2.3_linux_*.tar.gz; cd amp_*/
			grep -q '^==== modernc.org/sqlite@' THIRD_PARTY_LICENSES; ls LICENSE docs/commands.md; install -D amp ~/bin/amp`)
		m.installedAmpWorks()
		equal(m, "version", m.script("amp --version"), "amp v1.2.3\n")
	})
}

func TestAnotherModuleEmbedsAmpFromAGitURL(t *testing.T) {
	needsMounts(t)
	withOrigin(t, func(m *machine) {
		// What Go fetches here stays out of the real module cache. It asks for a branch,
		// since the build cache would take a tag for the same files in every run.
		m.script(`
			for dir in cache/vcs cache/download/github.com/agent-monitor-proxy github.com/agent-monitor-proxy; do
				mkdir -p "$GOMODCACHE/$dir" && mount -t tmpfs none "$GOMODCACHE/$dir"
			done
			git config --global url."$ORIGIN".insteadOf https://` + module + `
			mkdir ~/embedder && cd ~/embedder
			cp "$CHECKOUT"/examples/custom-adapter/{main,adapter}.go .
			mount -t tmpfs none "$CHECKOUT"
			export GOPRIVATE=` + module + ` GOPROXY=file://$GOMODCACHE/cache/download
			go mod init example.com/embedder
			go get ` + module + `@main
			go build -gcflags='` + module + `/...=-N -l -dwarf=false' -ldflags='-s -w'`)

		embedder := m.start(filepath.Join(m.home, "embedder", "embedder"))
		m.provider.Script("Say hello", scripted.Reply("Hello there."))
		p := m.run(claudePrint, "Say hello")
		p.succeeds()
		want := fmt.Sprintf("claude-code-%d completed a turn with %d tokens\n", p.pid(), m.provider.Ledger().Recorded().Total().Usage().TotalTokens)
		m.until("the embedder to print "+want, func() bool { return embedder.stdout() == want })
	})
}
