package evidence

import (
	"fmt"
	"strings"
	"testing"
)

func TestACallAddsAtMost16Hosts(t *testing.T) {
	var urls []string
	for i := range 17 {
		urls = append(urls, fmt.Sprintf("https://h%d.test/", i+1))
	}
	if hosts := hostsIn(urls[0], strings.Join(urls, " ")); len(hosts) != 16 || hosts[15] != "h16.test" {
		t.Error(hosts)
	}
}
