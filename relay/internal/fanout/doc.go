// Package fanout decides whom a member forwards an envelope to. It has no IO and no clock.
//
// Every member hears every reach note, so all of them can work out the same
// shortest-path tree from an event's origin. Each sends the event only to its
// own children there, and so everybody gets one copy.
//
// A tree breaks where a relay withholds or has died, or while members hold
// different notes. Digests and pulls make up for that. A member that had to
// pull then asks its neighbours for one more copy of everything. They agree,
// again without a word, on which of them sends it: the one whose way from the
// origin has least in common with the way that failed. After a while without
// a miss the member asks for one copy fewer.
//
// So nothing here decides whether an event arrives; only how soon, and how often.
package fanout
