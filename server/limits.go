package server

import "time"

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
	writeTimeout   = 10 * time.Second
	heartbeatEvery = 15 * time.Second
	pongTimeout    = time.Minute
	shutdownGrace  = time.Second
)
