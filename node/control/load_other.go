//go:build !unix

package control

import "math"

// fileLimit returns how many files the process may have open.
func fileLimit() int { return math.MaxInt32 }
