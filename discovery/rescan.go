package discovery

import "context"

// Rescan asks one type's adapter for its instances now, and returns when the
// Tracker has been told of them, or ctx is done. It needs a running Scanner.
func (s *Scanner) Rescan(ctx context.Context, agentType string) {
	for _, sc := range s.scouts {
		if sc.identity.Type != agentType {
			continue
		}
		done := make(chan struct{})
		select {
		case sc.asked <- done:
		case <-ctx.Done():
			return
		}
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
}

// takeAsked returns every Rescan that waits, so that one scan answers them all.
func (sc *scout) takeAsked() []chan struct{} {
	var asked []chan struct{}
	for {
		select {
		case done := <-sc.asked:
			asked = append(asked, done)
		default:
			return asked
		}
	}
}
