package trust

import (
	"fmt"
	"strings"
	"testing"
)

func TestACallGives32URLsAndARow32Paths(t *testing.T) {
	const curl = `transcript tool_call {"category":"execution","action":"Bash","target":"curl %s"}`
	var hosts, calls []string
	for i := range 33 {
		hosts = append(hosts, fmt.Sprintf("https://h%d.test", i))
		calls = append(calls, fmt.Sprintf(`observed network_egress {"endpoint":"one.test","path":"/%d"}`, i))
	}
	equal(t, "rows", len(Analyze(logOf(t, fmt.Sprintf(curl, strings.Join(hosts, " ")))).Outbound), 32)
	equal(t, "paths", len(Analyze(logOf(t, calls...)).Outbound[0].Paths), 32)
}
