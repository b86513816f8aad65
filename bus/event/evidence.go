package event

// Names of the notes that tell what amp saw an agent send, and who could steer it.
// Each lists its Attrs. None holds any of the conversation, or a credential.
const (
	// NoteConnection is one exchange or tunnel through the proxy: host, port,
	// transport (https, http, ws or tunnel), bytesOut and bytesIn, and where
	// the proxy could read it, method, path (with no query), status and
	// provider. It has blocked if it never reached its host, and loopback if
	// that is on this machine. Parent is the model call that it carried.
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
