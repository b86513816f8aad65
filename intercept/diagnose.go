package intercept

import (
	"fmt"
	"sync"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// A trouble is one kind of thing that amp doctor should tell.
type trouble int

const (
	refusedRequest trouble = iota
	failedHandshake
	failedUpstream
	unknownTenant
	unreadRoots
	troubleKinds
)

func (t trouble) describe() (what, advice string) {
	switch t {
	case refusedRequest:
		return "refused requests", "Check the client's base URL, or start it with amp run."
	case failedHandshake:
		return "failed TLS handshakes", "The client probably does not trust amp's CA. Start it again with amp run, or use a base URL."
	case failedUpstream:
		return "failed upstream connections", "Check the network, proxy.upstreams and proxy.chain."
	case unknownTenant:
		return "traced requests that were counted as the owner's", "Check traces.proxyKey, or AGENTLENS_API_KEY, against `amp projects list`."
	default:
		return "unread CA files", "Check the CA files that the agent's environment names."
	}
}

// troubles counts each kind and keeps its latest cause.
type troubles struct {
	log *zap.Logger

	mu     sync.Mutex
	count  [troubleKinds]int
	latest [troubleKinds]error
}

// note takes a cause that quotes no header, query or body.
func (t *troubles) note(kind trouble, cause error) {
	t.mu.Lock()
	t.count[kind]++
	t.latest[kind] = cause
	count := t.count[kind]
	t.mu.Unlock()
	// Only at powers of two, so that a retrying client cannot fill the log.
	if count&(count-1) == 0 {
		what, _ := kind.describe()
		t.log.Warn("proxy: "+what, zap.Int("count", count), zap.NamedError("latest", cause))
	}
}

// Diagnose tells what the proxy has refused, failed at or could not decode.
func (p *Proxy) Diagnose() []adapter.Finding {
	findings := append(p.recorder.Diagnose(), diagnoseCA(p.opts.CADir)...)
	p.troubles.mu.Lock()
	defer p.troubles.mu.Unlock()
	for kind := range troubleKinds {
		if count := p.troubles.count[kind]; count > 0 {
			what, advice := kind.describe()
			message := fmt.Sprintf("%s: %d; the latest: %v", what, count, p.troubles.latest[kind])
			findings = append(findings, adapter.Finding{Subject: "proxy", Problem: true, Message: message, Advice: advice})
		}
	}
	return findings
}
