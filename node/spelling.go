package node

import (
	"cmp"
	"slices"

	"idrelay/eventstore"
	"idrelay/node/internal/names"
)

// spellingReach is how many entries are read for a channel's spelling, of its latest and those near them.
const spellingReach = 50_000

// spelling returns the bytes to write for a channel. Older nodes tell spellings
// apart, so it is one that the group knows: the given one if possible, else that
// of the channel's setting, else one from the history.
func (g *Group) spelling(channel string) string {
	set := g.names.Channel(g.log.View(), channel).Spellings
	if slices.Contains(set, channel) {
		return channel
	}
	var used string
	if names.Varies(channel) {
		used = g.names.Spelling(channel, func(name string) string { return spellingInUse(g.log.View(), name) })
	}
	if used == channel {
		return channel
	}
	return cmp.Or(names.Pick(channel, set), used, channel)
}

// spellingInUse prefers the given one, and then the latest.
func spellingInUse(view *eventstore.View, channel string) (found string) {
	read := 0
	for e, err := range view.Backwards(0, view.Cursor(), eventstore.Filter{Channel: channel}) {
		// After an error the name goes out as it was given, and the write meets the error itself.
		if read++; err != nil || read > spellingReach {
			break
		}
		if string(e.Channel) == channel {
			return channel
		}
		if found == "" && names.Same(string(e.Channel), channel) {
			found = string(e.Channel)
		}
	}
	return found
}
