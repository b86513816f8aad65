package bus

import (
	"context"
	"iter"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// Typed is an event whose payload is known to be a P.
type Typed[P event.Payload] struct {
	event.Event
	Data P
}

// On delivers the events that match f and whose payload is a P. It subscribes
// at the call, so nothing is missed before the loop starts, and the sequence
// can be ranged over once. Its last pair holds the error that ended it, as
// from [Subscription.Next]. Leaving the loop, or the end of ctx, unsubscribes.
func On[P event.Payload](ctx context.Context, b *Bus, f Filter) iter.Seq2[Typed[P], error] {
	// Only a concrete payload names one type; P may also be event.Payload itself.
	var zero P
	if any(zero) != nil && len(f.Types) == 0 {
		f.Types = []event.Type{zero.EventType()}
	}
	s := b.Subscribe(f)
	stop := context.AfterFunc(ctx, s.Close)
	return func(yield func(Typed[P], error) bool) {
		defer s.Close()
		defer stop()
		for {
			e, err := s.Next(ctx)
			if err != nil {
				if ctx.Err() != nil {
					err = ctx.Err() // and not the ErrClosed that it has caused
				}
				yield(Typed[P]{}, err)
				return
			}
			if data, ok := e.Data.(P); ok && !yield(Typed[P]{Event: e, Data: data}, nil) {
				return
			}
		}
	}
}
