// This folder is laid over cmd/amp, to build an amp whose wall clock is wrong by
// SKEW until SIGUSR1. Its monotonic clock runs on, as when a machine's clock is
// set. No other process is affected.
package main

import (
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

var skewSeconds int64

// skewClock has the runtime add skewSeconds to each reading of the wall clock.
func skewClock()

func init() {
	skew, _ := time.ParseDuration(os.Getenv("SKEW"))
	skewSeconds = int64(skew.Seconds())
	skewClock()
	set := make(chan os.Signal, 1)
	signal.Notify(set, syscall.SIGUSR1)
	go func() {
		<-set
		atomic.StoreInt64(&skewSeconds, 0)
	}()
}
