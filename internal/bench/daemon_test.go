//go:build bench && linux

package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A daemon is the real binary, or the process of a baseline.
type daemon struct {
	b    *testing.B
	pid  int
	addr string
}

// startDaemon returns once amp shows a number of instances.
func startDaemon(b *testing.B, home string, port, instances int, env ...string) *daemon {
	log, err := os.Create(filepath.Join(b.TempDir(), "amp.log"))
	must(b, err)
	defer log.Close()
	b.Cleanup(func() {
		if text, _ := os.ReadFile(log.Name()); b.Failed() {
			b.Logf("amp's log:\n%s", text)
		}
	})
	cmd := exec.Command(*ampPath, "--port", strconv.Itoa(port))
	cmd.Env, cmd.Stderr = append(env, "HOME="+home, "AMP_PRICES_REFRESH=off", "AMP_SERVER_PROXYPORT="+strconv.Itoa(port+1)), log
	d := &daemon{b: b, pid: launch(b, cmd), addr: "127.0.0.1:" + strconv.Itoa(port)}
	eventually(b, "amp to show every agent", func() bool { return d.instances() == instances })
	return d
}

// instances is -1 while amp does not answer.
func (d *daemon) instances() int { return d.summary().TotalInstances }

func (d *daemon) summary() event.Summary {
	reply, err := http.Get("http://" + d.addr + "/api/summary")
	if err != nil {
		return event.Summary{TotalInstances: -1}
	}
	defer reply.Body.Close()
	var summary event.Summary
	must(d.b, json.NewDecoder(reply.Body).Decode(&summary))
	return summary
}

// problems is what amp doctor would complain of, such as bodies that were not read.
func (d *daemon) problems() (messages []string) {
	reply, err := http.Get("http://" + d.addr + "/api/doctor")
	must(d.b, err)
	defer reply.Body.Close()
	var doctor struct{ Findings []adapter.Finding }
	must(d.b, json.NewDecoder(reply.Body).Decode(&doctor))
	for _, finding := range doctor.Findings {
		if finding.Problem {
			messages = append(messages, finding.Message)
		}
	}
	return messages
}

// subscribe opens a WebSocket and reads its snapshot.
func (d *daemon) subscribe() *websocket.Conn {
	conn, _, err := websocket.Dial(d.b.Context(), "ws://"+d.addr, nil)
	must(d.b, err)
	d.b.Cleanup(func() { _ = conn.CloseNow() })
	conn.SetReadLimit(-1)
	_, _, err = conn.Read(d.b.Context())
	must(d.b, err)
	return conn
}

// cpu reads the process's CPU clock, since /proc counts only in steps of 10 ms.
func (d *daemon) cpu() time.Duration {
	// The id is the one that clock_getcpuclockid(3) would give.
	clock := int32(^d.pid<<3 | 2)
	var used unix.Timespec
	must(d.b, unix.ClockGettime(clock, &used))
	return time.Duration(used.Nano())
}

// megabytes is the resident size.
func (d *daemon) megabytes() float64 {
	memory, err := (&process.Process{Pid: int32(d.pid)}).MemoryInfo()
	must(d.b, err)
	return float64(memory.RSS) / 1e6
}

// peakMegabytes is the highest resident size that the kernel has seen.
func (d *daemon) peakMegabytes() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.pid))
	must(d.b, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	must(d.b, err)
	return kibibytes * 1024 / 1e6
}

func percentOfCore(used, elapsed time.Duration) float64 {
	return 100 * used.Seconds() / elapsed.Seconds()
}
