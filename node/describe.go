package node

import (
	"cmp"
	"fmt"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/keyring"
	"idrelay/chain/people"
	"idrelay/chain/seal"
)

var keyEvents = map[string]string{
	keyring.KindKey:   "made a new key",
	keyring.KindShare: "shared keys",
	keyring.KindShut:  "could not open a key that it was given, and asks for another copy",
	seal.KindRead:     "told their other devices what they have read",
	chain.KindSealed:  "wrote something that this node cannot open",
}

// Describe says what the author of an erasure, of an event under member., or of one of an encrypted
// group's own events did, such as `welcomed "bo" as a reader`. It is for people to read, and is empty for any other entry.
func (g *Group) Describe(e Entry) string {
	state := g.state()
	if erasure := (group.Erasure{}); e.Kind == group.KindErase && chain.Decode(e.Payload, &erasure) == nil {
		if t := state.Tenure(erasure.Target.Tenure); t != nil && erasure.All {
			return fmt.Sprintf("erased all that %q wrote", t.Name)
		}
		return "deleted " + erasure.Target.ID.Short()
	}
	if !chain.Reserved(e.Kind) {
		return ""
	}
	if state.People() == nil {
		return state.Describe(e.ID, func(t *group.Tenure) string { return cmp.Or(g.names.Roster(state).Label(t.Author), t.Name) })
	}
	if text, ok := keyEvents[e.Kind]; ok {
		return text
	}
	return state.People().Describe(e.ID, func(p *people.Person) string {
		if label := g.names.Roster(state).Label(p.Lead().Key); label != "" {
			return label
		}
		return p.Name
	})
}
