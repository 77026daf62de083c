// Package eventstore keeps each group's events in Badger.
//
// An event is linked once it and all that it depends on are on disk. Until
// then it is in the waiting pool, which lives in memory: what a restart or an
// eviction drops, sync brings again.
//
// One goroutine for each group makes all changes. It takes whatever has queued
// up, links it, and commits it with one sync, so a lone event is written at
// once and a burst costs one sync for hundreds. Only after that sync does it
// publish a new [View], tell the network, and answer the callers. Nothing that
// anybody has heard of can therefore be lost in a crash.
//
// Consecutive events of one author are stored together as a run, because a key
// costs Badger far more than its bytes do. Opening reads the tips and the
// membership acts, never the history.
//
// This package is a part of the node. Apps use [idrelay/node].
package eventstore
