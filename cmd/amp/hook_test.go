package main

import (
	"context"
	"testing"
	"time"
)

func TestBridgeOutlivesAPanicAndAHang(t *testing.T) {
	stuck := make(chan struct{})
	defer close(stuck)
	if err := within(t.Context(), time.Millisecond, func(context.Context) error { <-stuck; return nil }); err == nil {
		t.Error("a hang gave no error")
	}
	if err := within(t.Context(), time.Hour, func(context.Context) error { panic("oops") }); err == nil {
		t.Error("a panic gave no error")
	}
}
