package event

import (
	"encoding/hex"
	"hash/fnv"
	"io"
	"slices"
	"strings"
)

// Names of the notes that tell what amp saw an agent send, and who could steer it.
// Each lists its Attrs. None holds any of the conversation, or a credential.
const (
	// NoteConnection is one exchange or tunnel through the proxy: host, port,
	// transport (https, http, ws or tunnel), bytesOut and bytesIn, and where
	// the proxy could read it, method, path (with no query), status and
	// provider. It has blocked if it never reached its host, and loopback if
	// that is on this machine. askedFor is the host that proxy.upstreams replaced,
	// and requests the number of connections, if it sums several. Parent is the
	// model call that it carried. It has no End while it is open.
	NoteConnection = "connection"
	// NoteCredential is a credential that went to a provider: host, kind, and
	// in, which is "header" for the agent's own sign-in or "body" for one in the conversation.
	NoteCredential = "credential"
	// NoteCapability is something that can add to what the model reads or
	// does: type (mcp_server or hook), name, and event for a hook.
	NoteCapability = "capability"
	// NoteProxied says that the session's traffic went through the proxy. Its
	// mode is "all" if the proxy was offered every host, and "provider" if only the model's.
	NoteProxied = "proxied"
)

// IsEvidence reports whether r is one of these notes.
func (r Record) IsEvidence() bool {
	return r.Kind == KindNote && (r.Name == NoteConnection || r.Name == NoteCredential || r.Name == NoteCapability || r.Name == NoteProxied)
}

// CredentialNote returns a [NoteCredential].
func CredentialNote(host, kind, in string) Record {
	return standingNote(NoteCredential, "host", host, "kind", kind, "in", in)
}

// MCPServerNote returns the [NoteCapability] of an MCP server.
func MCPServerNote(name string) Record {
	return standingNote(NoteCapability, "type", "mcp_server", "name", name)
}

// HookNote returns the [NoteCapability] of a program that an agent runs at one of its events.
func HookNote(name, event string) Record {
	return standingNote(NoteCapability, "type", "hook", "name", name, "event", event)
}

// ProxiedNote returns a [NoteProxied].
func ProxiedNote(mode string) Record { return standingNote(NoteProxied, "mode", mode) }

// standingNote takes names and values in turn. Its ID follows from them, so that
// a session has it once, whichever sources tell of it.
func standingNote(name string, attrs ...string) Record {
	r, hash := Record{Kind: KindNote, Name: name, Attrs: map[string]string{}}, fnv.New64a()
	for pair := range slices.Chunk(attrs, 2) {
		r.Attrs[pair[0]] = strings.Clone(pair[1])
		_, _ = io.WriteString(hash, pair[1]+"\x00") // A hash takes all.
	}
	r.ID = name + "-" + hex.EncodeToString(hash.Sum(nil))
	return r
}

// MCPServerOf returns the server in a tool's name of the form mcp__SERVER[__TOOL], or nothing.
func MCPServerOf(tool string) string {
	rest, isMCP := strings.CutPrefix(tool, "mcp__")
	if !isMCP {
		return ""
	}
	server, _, _ := strings.Cut(rest, "__")
	return server
}
