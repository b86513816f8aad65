package codex

import "sync"

// maxLineage is how many threads are at least remembered.
const maxLineage = 4096

// A lineage remembers whose the threads in Codex's logs are, which only the
// record of a thread's start tells. The zero value is ready for use.
type lineage struct {
	mu sync.Mutex
	// recent and older are two generations. The older is dropped when the newer is full.
	recent, older map[tenantThread]string
}

type tenantThread struct{ tenant, thread string }

// noSession is the root of a thread that does a side job for one that it does not name.
const noSession = ""

func (l *lineage) note(tenant, thread, root string) {
	if len(thread) > idLength || len(root) > idLength {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.recent == nil || len(l.recent) >= maxLineage {
		l.older, l.recent = l.recent, map[tenantThread]string{}
	}
	l.recent[tenantThread{tenant, thread}] = root
}

// rootOf returns the session of a thread, which is its own unless noted.
func (l *lineage) rootOf(tenant, thread string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, generation := range []map[tenantThread]string{l.recent, l.older} {
		if root, noted := generation[tenantThread{tenant, thread}]; noted {
			return root
		}
	}
	return thread
}
