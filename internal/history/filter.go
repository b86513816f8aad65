package history

import (
	"math"
	"strings"
	"time"
)

// A Filter narrows a query. A field that is zero lets everything through.
type Filter struct {
	// Since is included, and Until is not.
	Since, Until time.Time
	// Tenant is empty for the owner, who sees all.
	Tenant string
	// Host is a [HostName].
	Host  string
	Agent string
	// Project is a project's folder, or the last elements of its path.
	Project string
	Branch  string
	Model   string
	// Session is a session's whole id.
	Session string
}

// span returns the filter's times as the half-open range of stored ones.
func (f Filter) span() (since, until int64) {
	until = math.MaxInt64
	if !f.Since.IsZero() {
		since = ceilMillis(f.Since)
	}
	if !f.Until.IsZero() {
		until = ceilMillis(f.Until)
	}
	return since, until
}

func ceilMillis(t time.Time) int64 { return millis(t.Add(time.Millisecond - 1)) }

// millis returns a time as it is stored, where 0 is unknown.
func millis(t time.Time) int64 { return max(0, t.UnixMilli()) }

// A clause is SQL conditions that must all hold, and their arguments.
type clause struct {
	conditions []string
	args       []any
}

func (c *clause) and(condition string, args ...any) {
	c.conditions, c.args = append(c.conditions, condition), append(c.args, args...)
}

func (c *clause) sql() string {
	if len(c.conditions) == 0 {
		return "TRUE"
	}
	return strings.Join(c.conditions, " AND ")
}

// onSessions returns the conditions that tenant, host, agent, project and session put on sessions s.
func (f Filter) onSessions() clause {
	var c clause
	if f.Tenant != "" {
		c.and("s.tenant = ?", f.Tenant)
	}
	c.onHost(f.Host)
	if f.Agent != "" {
		c.and("s.agent = ?", f.Agent)
	}
	if f.Session != "" {
		c.and("s.name = ?", f.Session)
	}
	if f.Project != "" {
		project := cleanFolder(f.Project)
		c.and("(s.project = ? OR s.folder = ? OR substr(s.project, length(s.project) - length(?)) IN (?, ?))",
			project, project, project, "/"+project, `\`+project)
	}
	return c
}

// rollupBranch is the branch of rollups u: the calls' own, or else their session's.
const rollupBranch = "coalesce(nullif(u.branch, ''), s.branch)"

// onRollups adds to onSessions what model and branch put on rollups u.
func (f Filter) onRollups() clause {
	c := f.onSessions()
	if f.Model != "" {
		c.and("u.model = ?", f.Model)
	}
	if f.Branch != "" {
		c.and(rollupBranch+" = ?", f.Branch)
	}
	return c
}
