package amp

import (
	"runtime/debug"
)

const modulePath = "github.com/agent-monitor-proxy/amp"

// releaseVersion is set by the linker, in .ci/release.
var releaseVersion string

// Version is the version of this module in the running program, or "(devel)".
func Version() string {
	if releaseVersion != "" {
		return releaseVersion
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(build.Deps, &build.Main) {
			if module.Path == modulePath && module.Version != "" {
				return module.Version
			}
		}
	}
	return "(devel)"
}
