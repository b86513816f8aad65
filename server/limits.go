package server

import (
	"time"

	"github.com/agent-monitor-proxy/amp/internal/httpio"
)

// MaxRateLimit is the most requests a second that a key's limit may be.
const MaxRateLimit = 1_000_000

// Each of these is stated in docs/access.md.
const (
	burstSeconds       = 5
	wrongKeysPerSecond = 1
	wrongKeyBurst      = 30
	maxThrottled       = 20_000
	recheckKeyEvery    = 2 * time.Second
)

// Each of these is stated under "Limits" in docs/api.md.
const (
	maxHeaderBytes  = 64 << 10
	maxBodyBytes    = 1 << 20
	maxCommandBytes = 4 << 10
	maxFeeds        = 1024
	maxFilterValues = 256

	defaultEventLimit = 1000

	headerTimeout  = 10 * time.Second
	requestTimeout = 30 * time.Second
	idleTimeout    = 2 * time.Minute
	writeTimeout   = httpio.WriteTimeout
	heartbeatEvery = 15 * time.Second
	pongTimeout    = time.Minute
	shutdownGrace  = time.Second
)
