// Package group decides who is in a group and which events count.
//
// The events that bear on membership and policy are called acts. [Evaluate]
// turns a set of acts into a [State], and the order in which they arrived is
// never an input, so nodes that hold the same acts agree. It works in four
// steps, each of which depends only on those before it:
//
//  1. the founder's acts;
//  2. admins' acts, each resting on a promotion;
//  3. admissions, as a least fixed point;
//  4. everything else.
//
// [State.With] reaches the same state from an earlier one, and for most acts without looking at the rest.
//
// No clock takes part. A removal instead carries a cut, the removed tenure's
// tips as the remover knew them, and only events up to the cut count.
//
// This package is a part of the node. Apps use [idrelay/node].
package group
