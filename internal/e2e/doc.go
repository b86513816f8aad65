// Package e2e tests the amp command against the real Claude Code and Codex.
// Its tests need the build tag "agents"; docs/testing.md says how to run them.
package e2e
