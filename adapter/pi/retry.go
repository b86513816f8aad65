package pi

import (
	"slices"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
)

const (
	// maxRetries is how often pi tries a request again, unless it is set otherwise.
	maxRetries = 3
	// retryPatience is how long a retry is awaited. pi writes nothing when one is
	// cancelled or switched off.
	retryPatience = time.Minute
)

// isPassing reports whether an error is of a kind that pi tries again.
func isPassing(message string) bool {
	message = strings.NewReplacer(" ", "", "_", "", "-", "").Replace(strings.ToLower(message))
	return slices.ContainsFunc([]string{
		"429", "500", "502", "503", "504", "overloaded", "ratelimit", "toomanyrequests", "retrydelay",
		"providerreturnederror", "serviceunavailable", "servererror", "internalerror",
		"networkerror", "connectionerror", "connectionrefused", "connectionlost", "upstreamconnect", "fetchfailed",
		"websocketclosed", "websocketerror", "othersideclosed", "sockethangup", "resetbeforeheaders",
		"endedwithout", "didnotgetaresponse", "timedout", "timeout", "terminated",
	}, func(sign string) bool { return strings.Contains(message, sign) })
}

// A reader follows a live session.
type reader struct {
	*follow.Logs
	path string
}

// Settle implements [follow.Settler]. It fails a turn whose retry has not come.
func (r reader) Settle(out tail.Sink, last bool) time.Duration {
	p, _ := r.Parser(r.path).(*parser)
	if p == nil || p.unretried == nil {
		return 0
	}
	if left := time.Until(p.unretried.Start.Add(retryPatience)); left > 0 && !last {
		return left
	}
	out.Emit(*p.unretried)
	p.unretried = nil
	return 0
}
