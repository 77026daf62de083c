// Package eventstore keeps each group's events.
//
// The truth is a journal for each group. Badger holds only an index of it, which is made again whenever it is in doubt.
//
// An event is linked once it and all that it depends on are on disk. Until
// then it is in the waiting pool, which lives in memory: what a restart or an
// eviction drops, sync brings again.
//
// One goroutine for each group makes the commits. It takes whatever has queued
// up, links it, and appends it with one sync, so a lone event is written at
// once and a burst costs one sync for thousands. Only after that sync does it
// publish a new [View], tell the network, and answer the callers. Nothing that
// anybody has heard of can therefore be lost in a crash.
//
// What peers could supply again is stored once, and all else twice. So damage costs only the
// events that it touches, their places in the log stay known, and good copies go back in those.
//
// This package is a part of the node, and may change in any release. Apps use [idrelay/node].
package eventstore
