// Package people decides who is in an encrypted group, with which devices, and which events count.
//
// A person is named by their first join, which carries a recovery key that never changes. Their devices
// form a tree under that key. Whatever is above a device can revoke it, and nothing else can, so a thief
// who holds one device never wins against the words. The recovery key itself speaks in statements: events
// that open a tenure of their own and are never continued.
//
// [Evaluate] turns a set of acts into a [State]. It works in strata, each of which depends only on those before it:
//
//  1. handovers, which give the line of owners;
//  2. the owners' trees, and then their acts;
//  3. the admins' trees, and then their acts;
//  4. everyone's tree;
//  5. admissions and welcomes, as a least fixed point;
//  6. everything else.
//
// A tree is worked out apart for each role, from only the acts that the cuts of that role preserve. So
// nobody who has lost a role can change, afterwards, what they did in it.
//
// The package does no IO and reads no clock. It is a part of the node. Apps use [idrelay/node].
package people
