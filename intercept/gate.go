package intercept

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/intercept/internal/capture"
	"github.com/agent-monitor-proxy/amp/internal/provider"
)

// heldAfter is how long the Gate may take before a request counts as held.
const heldAfter = 50 * time.Millisecond

// A checkpoint puts model requests before the Gate, and its hints into them.
type checkpoint struct {
	gate     adapter.Gate
	recorder *capture.Recorder
}

// An applicant is a model request at the checkpoint, over any transport.
type applicant struct {
	request  capture.Request
	protocol provider.Protocol
	// onSocket says that the headers are those of the first message.
	onSocket bool
	// plain returns the decompressed body, or nil if it cannot be had. It reads
	// the body at the first call, which is made only where there is a need.
	plain func() []byte
	// keepAlive, if set, runs while the request is held. Its ctx ends with the hold.
	keepAlive func(ctx context.Context)
}

// A clearance lets a request go on.
type clearance struct {
	// hinted is the plain body to send in place of the client's, if any.
	hinted []byte
	// settle says whether the request left. It must be called; the first call counts.
	settle func(left bool)
}

// clear returns when the request may leave. It fails with the Gate's refusal,
// or else with an error for which isCut is true.
func (c checkpoint) clear(ctx context.Context, a applicant) (clearance, error) {
	admission, err := c.admit(ctx, a)
	if ctx.Err() != nil {
		if admission.Hint != "" {
			admission.Settle(false, "")
		}
		return clearance{}, ctx.Err()
	}
	if err != nil {
		return clearance{}, err
	}
	return c.placeHints(a, admission), nil
}

// isCut tells a client that has gone, or an amp that is stopping, from a refusal.
func isCut(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// admit goes by the headers alone for as long as nothing is in the way.
func (c checkpoint) admit(ctx context.Context, a applicant) (adapter.Admission, error) {
	step := c.recorder.Step(a.request, a.protocol, nil)
	if step.NamedByBody() || a.onSocket {
		if step = c.read(a); step.IsWarmup() {
			return adapter.Admission{}, nil
		}
	}
	var refusal error
	if passage := passageOf(step); !c.gate.Holds(passage) {
		brief, cancel := context.WithTimeout(ctx, heldAfter)
		defer cancel()
		admission, err := c.gate.Admit(brief, passage)
		if err == nil || ctx.Err() != nil {
			return admission, err
		}
		if !isCut(err) { // or else a hold has just begun
			refusal = err
		}
	}
	switch step = c.read(a); {
	case step.IsWarmup():
		return adapter.Admission{}, nil
	case refusal != nil:
		step.ReportHeld(ctx)
		return adapter.Admission{}, refusal
	default:
		return c.hold(ctx, a, step)
	}
}

func (c checkpoint) read(a applicant) capture.Step {
	return c.recorder.Step(a.request, a.protocol, a.plain())
}

func (c checkpoint) hold(ctx context.Context, a applicant, step capture.Step) (adapter.Admission, error) {
	step.ReportHeld(ctx)
	if a.keepAlive != nil {
		held, release := context.WithCancel(ctx)
		var keeper sync.WaitGroup
		keeper.Go(func() { a.keepAlive(held) })
		defer keeper.Wait()
		defer release()
	}
	return c.gate.Admit(ctx, passageOf(step))
}

func passageOf(step capture.Step) adapter.Passage {
	caller := step.Caller()
	return adapter.Passage{Origin: caller.Origin, Subagent: caller.Subagent, Via: event.SourceProxy,
		TakesHint: step.Converses(), PrefersHooks: caller.PrefersHooks}
}

func (c checkpoint) placeHints(a applicant, admission adapter.Admission) clearance {
	cleared := clearance{settle: func(bool) {}}
	if admission.Hint == "" && len(admission.Placed) == 0 {
		return cleared
	}
	draft := provider.NewDraft(a.protocol, a.plain())
	for _, hint := range admission.Placed {
		draft.Restore(hint.Text, hint.Anchor)
	}
	if admission.Hint != "" {
		anchor, added := "", false
		if c.read(a).Converses() { // some side calls show only in the body
			anchor, added = draft.Add(admission.Hint)
		}
		var once sync.Once
		cleared.settle = func(left bool) { once.Do(func() { admission.Settle(left, anchor) }) }
		if !added {
			cleared.settle(false)
		}
	}
	cleared.hinted = draft.Bytes()
	return cleared
}
