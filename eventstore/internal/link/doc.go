// Package link decides which events a node takes into its history, and which of those count.
//
// An event is linked once all that it depends on is. Until then it is in the waiting pool. A [Tree] is the shape
// of what is linked: the branches of each member's chain, and the acts. A [Linker] turns arrivals and drafts into
// a [Batch], which is the next tree and the events that it adds. Storing those is the caller's job.
//
// The package does no IO and reads no clock. It asks an [Archive] about events that are neither tips nor recent.
package link
