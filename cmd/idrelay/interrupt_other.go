//go:build !unix

package main

import "os"

// A process cannot signal itself here.
var probeSignal os.Signal

func sendProbe() bool { return false }
