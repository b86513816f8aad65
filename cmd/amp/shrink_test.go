package main

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestDaemonShrinksOnceEachTimeItComesToRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const little, some, much = 1 << 20, 3 << 20, 20 << 20
		allocations := []uint64{0, much, little, little, some, little, much, much, little, little}
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(len(allocations))*shrinkCheck-time.Second)
		defer cancel()
		var total uint64
		var shrunkAt []int
		check := -1
		shrinkAtRest(ctx, func() uint64 {
			check++
			total += allocations[check]
			return total
		}, func() { shrunkAt = append(shrunkAt, check) })
		if want := []int{2, 8}; !slices.Equal(shrunkAt, want) {
			t.Errorf("shrank at checks %v, want %v", shrunkAt, want)
		}
	})
}
