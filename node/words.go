package node

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/people"
	"idrelay/chain/words"
	"idrelay/eventstore"
	"idrelay/node/internal/home"
)

var (
	errNoWords    = notFound("this node has no recovery words; it gets them when it first founds or joins an encrypted group")
	errOtherWords = errors.New("those are recovery words, but not this person's")
)

// WordsUnsaved reports whether the node still holds its owner's recovery words, because nobody has confirmed having saved them.
func (n *Node) WordsUnsaved() bool {
	kept, _ := n.home.Recovery()
	return kept != nil && len(kept.Words) > 0
}

// RecoveryWords returns the twelve words that can make any node a device of this node's owner, in all of their
// encrypted groups, and that outrank every device. The node has them only until ConfirmRecoveryWords.
func (n *Node) RecoveryWords() (string, error) {
	switch kept, err := n.home.Recovery(); {
	case err != nil:
		return "", err
	case kept == nil:
		return "", errNoWords
	case len(kept.Words) != len(words.Words{}):
		return "", notFound("this node does not hold the recovery words: they were confirmed as saved and wiped, or made on another device")
	default:
		return words.Words(kept.Words).Spell(), nil
	}
}

// ConfirmRecoveryWords wipes the words from the node, if text holds them. Letter case, spacing and
// numbering do not matter, here or wherever else words are taken. It can be called again, to check a copy.
func (n *Node) ConfirmRecoveryWords(text string) error {
	kept, err := n.home.Recovery()
	if err != nil {
		return err
	} else if kept == nil {
		return errNoWords
	}
	w, err := words.Parse(text)
	if err != nil {
		return err
	}
	return n.home.KeepRecovery(w.Recovery(), func(kept *home.Recovery) (bool, error) {
		switch {
		case kept.Key == w.Signer().Key():
			return len(kept.Words) > 0, nil
		case len(kept.Words) > 0:
			return false, errors.New("those are recovery words, but not this node's; compare them with [Node.RecoveryWords]")
		}
		return false, errOtherWords
	})
}

// adoptRecovery makes the node a device of whoever has some words. With shown, they have just been given, and so are saved.
func (n *Node) adoptRecovery(public people.Recovery, shown bool) error {
	return n.home.KeepRecovery(public, func(kept *home.Recovery) (bool, error) {
		if kept.Key == public.Key {
			return shown, nil
		}
		for _, g := range n.allGroups() {
			state := g.state()
			for _, t := range state.TenuresOf(n.ID()) {
				if !g.Encrypted() || t.Person.IsZero() {
					continue
				}
				// Words that are only here must not be lost while they could bring someone back.
				if p := state.People().Person(t.Person); p.RecoveryKey == kept.Key && (g.IsMember() || len(kept.Words) > 0 && p.Current() && g.mesh.Ended() == group.ReasonRevoked) {
					return false, fmt.Errorf("this node is in %q with other recovery words, and a node has one set for all its groups; use a new, empty [Config.Home]", g.Name())
				}
			}
		}
		return true, nil
	})
}

func (n *Node) recoveryWarnings() (warnings []string) {
	switch kept, err := n.home.Recovery(); {
	case err != nil:
		warnings = append(warnings, err.Error())
	case kept != nil && len(kept.Words) > 0 && slices.ContainsFunc(n.Groups(), (*Group).Encrypted):
		warnings = append(warnings, "the recovery words are not saved yet, so losing this device loses your place in its encrypted groups, "+
			"and a thief would have the words too; write down [Node.RecoveryWords], then run [Node.ConfirmRecoveryWords]")
	}
	for _, g := range n.Groups() {
		if state := g.state().People(); state != nil {
			warnings = append(warnings, contestWarnings(state)...)
		}
	}
	return warnings
}

func contestWarnings(state *people.State) (warnings []string) {
	const mostShown = 4
	contests := state.Contests()
	for _, c := range contests[:min(len(contests), mostShown)] {
		warnings = append(warnings, fmt.Sprintf("group %q: its ownership is contested: the recovery words of %q have handed it to more than one person, "+
			"and the handover to %q (%s) does not hold; [Group.Members] shows who is the founder now. Whoever has those words can do that again, so if it was no accident, found a new group",
			state.Name, c.From.Name, c.To.Name, c.Handover.Short()))
	}
	return warnings
}

// speak signs a statement for a person with their words, and passes it on.
func (g *Group) speak(ctx context.Context, w words.Words, person ID, draft func(*eventstore.View, *people.Person) (chain.Draft, error)) error {
	view, signer := g.log.View(), w.Signer()
	p := view.State().People().Person(person)
	switch {
	case p.RecoveryKey != signer.Key():
		return errOtherWords
	case p.Statements() >= people.MaxStatements:
		return fmt.Errorf("the recovery words have spoken %d times in %q, which is the most; join it anew, as another person", people.MaxStatements, g.Name())
	}
	d, err := draft(view, p)
	if err != nil {
		return err
	}
	statement, err := people.Statement(signer, g.ID(), d, g.node.config.Now())
	if err != nil {
		return err
	}
	return g.mesh.Speak(ctx, statement)
}
