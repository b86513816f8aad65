package bus_test

import (
	"context"
	"fmt"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

func ExampleOn() {
	b := bus.New()
	changes := bus.On[event.StateChange](context.Background(), b, bus.Filter{})

	b.Publish(event.Event{InstanceID: "pet-1", Data: event.Message{ContentPreview: "May I?"}})
	b.Publish(event.Event{InstanceID: "pet-1", Data: event.StateChange{NewState: event.Waiting}})
	b.Close()

	for change, err := range changes {
		if err != nil {
			fmt.Println(err)
			break
		}
		fmt.Println(change.InstanceID, "is", change.Data.NewState)
	}
	// Output:
	// pet-1 is waiting
	// subscription is closed
}

func ExampleBus_Resume() {
	b := bus.New()
	handled := b.Publish(event.Event{InstanceID: "pet-1", Data: event.Message{}})
	b.Publish(event.Event{InstanceID: "pet-1", Data: event.Completion{}})

	sub, err := b.Resume(handled, bus.Filter{Instances: []string{"pet-1"}})
	if err != nil {
		fmt.Println(err) // ErrTooOld: take a snapshot, and resume from its Seq
		return
	}
	defer sub.Close()
	missed, err := sub.Next(context.Background())
	fmt.Println(missed.Type, err)
	// Output: completed <nil>
}
