package main

import (
	"reflect"
	"testing"

	"github.com/agent-monitor-proxy/amp"
)

func TestRestartKeepsTheLastDaemonsUpstreams(t *testing.T) {
	first, wrapper := amp.DefaultConfig(), amp.DefaultConfig()
	first.DataDir, first.Proxy.Upstreams["openai"], first.Proxy.Chain = t.TempDir(), "http://127.0.0.1:1", "http://127.0.0.1:2"
	wrapper.DataDir, wrapper.Server.ProxyPort = first.DataDir, 4000
	if _, err := lastConfig(wrapper); err == nil {
		t.Error("a restart went ahead without the last settings")
	}
	if err := saveLastConfig(first); err != nil {
		t.Fatal(err)
	}
	first.Server.ProxyPort = 4000
	if got, err := lastConfig(wrapper); err != nil || !reflect.DeepEqual(got, first) {
		t.Errorf("got %+v, %v; want %+v", got, err, first)
	}
}
