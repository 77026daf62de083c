package main

import (
	"slices"
	"strings"
	"testing"
)

func TestStatusSaysWhenTheTrustedHeaderHoldsNoAddress(t *testing.T) {
	t.Parallel()
	hub := newSite(t, "hub").start("--edge", "127.0.0.1:0", "--edge-trust-header", "X-Forwarded-For")
	warned := func() bool {
		return slices.ContainsFunc(hub.status().Warnings, func(w string) bool { return strings.Contains(w, "no address in the header X-Forwarded-For") })
	}
	if warned() {
		t.Fatal("it warns before any client has come")
	}
	if dialEdge(t, hub.node); !warned() {
		t.Fatalf("the warnings are %q", hub.status().Warnings)
	}
}
