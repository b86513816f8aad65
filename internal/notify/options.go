package notify

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// What a notification can be about.
const (
	kindWaiting   = "waiting"
	kindCompleted = "completed"
	kindLoop      = "loop"
	kindBudget    = "budget"
	kindQuota     = "quota"
)

// The formats of a webhook.
const (
	formatJSON  = "json"
	formatSlack = "slack"
	formatNtfy  = "ntfy"
)

// A Webhook is one URL to post notifications to.
type Webhook struct {
	// URL is a secret: only its host is ever shown.
	URL string
	// Format is "json", which is the default, "slack" or "ntfy".
	Format string
}

// Options configures a [Notifier].
type Options struct {
	Desktop  bool
	Webhooks []Webhook
	// Events is some of "waiting", "completed", "loop", "budget" and "quota".
	Events []string
	// QuotaPercent is the use of a quota window at which it is told of.
	QuotaPercent float64
	// Instance, if set, supplies an instance's name, project and hold.
	Instance func(id string) (event.Instance, bool)
	// Log may be nil.
	Log *zap.Logger
}

func (o Options) check() error {
	kinds := []string{kindWaiting, kindCompleted, kindLoop, kindBudget, kindQuota}
	var problems []error
	for _, kind := range o.Events {
		if !slices.Contains(kinds, kind) {
			problems = append(problems, fmt.Errorf("notify.events has %q: the events are %s", kind, strings.Join(kinds, ", ")))
		}
	}
	if inRange := o.QuotaPercent > 0 && o.QuotaPercent <= 100; !inRange && slices.Contains(o.Events, kindQuota) {
		problems = append(problems, fmt.Errorf("notify.quotaPercent is %v: it must be above 0 and at most 100", o.QuotaPercent))
	}
	// Neither field is quoted, since the URL may have been put in the wrong one.
	for i, hook := range o.Webhooks {
		if !slices.Contains([]string{"", formatJSON, formatSlack, formatNtfy}, hook.Format) {
			problems = append(problems, fmt.Errorf("notify.webhooks[%d].format must be one of json, slack, ntfy", i))
		}
		if hook.host() == "" {
			problems = append(problems, fmt.Errorf("notify.webhooks[%d].url must be a valid URL that starts with https:// or http:// and a host", i))
		}
	}
	return errors.Join(problems...)
}

// host is empty if the URL is not one to post to.
func (w Webhook) host() string {
	u, err := url.Parse(w.URL)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") {
		return "" // The error quotes the URL.
	}
	return u.Hostname()
}
