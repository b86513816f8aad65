//go:build !linux

package main

// unmapProgram is done on Linux alone.
func unmapProgram() {}
