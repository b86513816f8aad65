package discovery

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
)

const (
	subject = "discovery"
	// adapterFault is the advice where a user can mend nothing.
	adapterFault = "This is a fault in the adapter. Report it with the log at logging.level debug."
)

// Diagnose tells what the scans find, what has gone wrong, and what each
// [adapter.Diagnoser] has to say. Without [Scanner.Run] it scans once itself,
// and starts no watcher.
func (s *Scanner) Diagnose(ctx context.Context) []adapter.Finding {
	now := time.Now()
	sections := make([][]adapter.Finding, 1+len(s.scouts))
	sections[0] = s.diagnoseMachine(now)
	var asking sync.WaitGroup
	for i, sc := range s.scouts {
		asking.Go(func() { sections[1+i] = sc.diagnose(ctx, now) })
	}
	asking.Wait()
	return slices.Concat(sections...)
}

func (s *Scanner) diagnoseMachine(now time.Time) []adapter.Finding {
	var findings []adapter.Finding
	if len(s.scouts) == 0 {
		findings = append(findings, problem("no adapter is enabled, so no agent can be found", "Set adapters.<type>.enabled to true."))
	}
	if s.system != nil {
		if err := s.system.refresh(now); err != nil {
			findings = append(findings, problem(err.Error(), "Run amp where it can see your processes, outside any sandbox."))
		} else {
			findings = append(findings, adapter.Finding{Message: "sees " + count(s.system.size(), "process", "processes")})
		}
	}
	if !s.opts.WatchFolders {
		findings = append(findings, adapter.Finding{
			Message: fmt.Sprintf("folders are not watched, so an agent that runs for less than %v can be missed", s.opts.Interval),
			Advice:  "Set discovery.watchConfigDirs to true.",
		})
	} else if err := s.notifier.Polling(); err != nil {
		findings = append(findings, problem(fmt.Sprintf("some folders are only polled, so new agents show late: %v", err),
			"On Linux, raise fs.inotify.max_user_watches and fs.inotify.max_user_instances. Elsewhere, raise the limit on open files."))
	}
	return about(subject, findings)
}

func (sc *scout) diagnose(ctx context.Context, now time.Time) []adapter.Finding {
	sc.mu.Lock()
	latest, watches := sc.latest, sc.watches
	sc.mu.Unlock()
	select {
	case <-sc.scanned:
	default:
		latest = sc.survey(ctx, now)
	}

	var findings []adapter.Finding
	if latest.err != nil {
		findings = append(findings, problem(fmt.Sprintf("cannot look for instances: %v", latest.err),
			"No instance of this agent appears or exits until a scan succeeds. amp keeps trying."))
	} else {
		findings = append(findings, adapter.Finding{Message: count(len(latest.found), "instance", "instances") + " running"})
	}
	for _, why := range slices.Compact(slices.Sorted(slices.Values(latest.refused))) {
		findings = append(findings, problem("left out: "+why, adapterFault))
	}
	if watches.count > 0 {
		findings = append(findings, problem(
			fmt.Sprintf("watching failed %s, last for %s at %s: %v",
				count(watches.count, "time", "times"), watches.instance, watches.at.Format(time.DateTime), watches.err),
			"amp tries again for as long as the instance runs."))
	}
	return about(sc.identity.Type, append(findings, sc.ownFindings(ctx)...))
}

func (sc *scout) ownFindings(ctx context.Context) []adapter.Finding {
	diagnoser, ok := sc.adapter.(adapter.Diagnoser)
	if !ok {
		return nil
	}
	findings, err := ask(ctx, sc.diagnosing, sc.log, func(ctx context.Context) ([]adapter.Finding, error) {
		return diagnoser.Diagnose(ctx, sc.scanner.opts.Host), nil
	})
	if err != nil {
		return []adapter.Finding{problem(fmt.Sprintf("cannot diagnose: %v", err), adapterFault)}
	}
	return findings
}

func problem(message, advice string) adapter.Finding {
	return adapter.Finding{Problem: true, Message: message, Advice: advice}
}

func about(subject string, findings []adapter.Finding) []adapter.Finding {
	for i := range findings {
		findings[i].Subject = subject
	}
	return findings
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
