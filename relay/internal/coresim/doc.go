// Package coresim has only tests. They run the cores for dialling, the gate, fan-out and pulling as a
// whole group, in one goroutine and on a made-up clock, so that a seed fixes everything.
//
// Events, envelopes, hop records and sketches are real. Links, stores and the spread of reach
// notes are modelled; docs/performance.md says how, and gives the results.
package coresim
