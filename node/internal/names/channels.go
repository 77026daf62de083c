package names

import (
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/seal"
	"idrelay/eventstore"
)

// A Channel is what has been set for one channel, under any spelling.
type Channel struct {
	// Spellings are those that have a setting, in order.
	Spellings []string
	// Aliases are the sealed events that stand for those in an encrypted group's settings.
	Aliases []Alias
	// KeepMs is the shortest that any of them gives, so that no spelling escapes it. It is 0 if all are durable.
	KeepMs uint64
}

// An Alias is an event whose channel only readers can see. A setting names it, in place of that channel.
type Alias struct {
	chain.Ref
	Spelling string
}

// Subject returns what a setting says to name an alias.
func Subject(alias chain.Ref) string { return string(chain.Encode(alias)) }

// channels holds those that have been given a mode, by Key.
type channels struct {
	byKey map[string]Channel
	// unread holds the aliases that had not come, or were still shut, at the cursor.
	unread []chain.Ref
	cursor uint64
}

func readChannels(view *eventstore.View) *channels {
	state, all := view.State(), &channels{byKey: map[string]Channel{}, cursor: view.Cursor()}
	for _, subject := range state.Channels() {
		alias, ok := Alias{Spelling: subject}, true
		if state.Rules() == group.Encrypted {
			alias, ok = all.readAlias(view, subject)
		}
		if !ok {
			continue
		}
		c := all.byKey[Key(alias.Spelling)]
		if at, found := slices.BinarySearch(c.Spellings, alias.Spelling); !found {
			c.Spellings = slices.Insert(c.Spellings, at, alias.Spelling)
		}
		if !alias.ID.IsZero() {
			c.Aliases = append(c.Aliases, alias)
		}
		if keep := state.Value(group.ChannelKeep(subject)); keep > 0 && (c.KeepMs == 0 || keep < c.KeepMs) {
			c.KeepMs = keep
		}
		all.byKey[Key(alias.Spelling)] = c
	}
	return all
}

// readAlias passes over one that does not count, since not every member has those.
func (all *channels) readAlias(view *eventstore.View, subject string) (alias Alias, ok bool) {
	if chain.Decode([]byte(subject), &alias.Ref) != nil {
		return alias, false
	}
	e, err := view.Get(alias.Ref)
	if err != nil || e.Shut {
		all.unread = append(all.unread, alias.Ref)
		return alias, false
	}
	alias.Spelling = string(e.Channel)
	return alias, e.Kind == seal.KindChannel && !e.Retracted && e.Circle == chain.Circle{}
}

// asOf returns the channels in a view of the same state.
func (all *channels) asOf(view *eventstore.View) *channels {
	if len(all.unread) == 0 || view.Cursor() <= all.cursor {
		return all
	}
	for _, ref := range all.unread {
		if e, err := view.Get(ref); err == nil && !e.Shut {
			return readChannels(view)
		}
	}
	return &channels{all.byKey, all.unread, view.Cursor()}
}
