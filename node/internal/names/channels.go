package names

import "idrelay/chain/group"

// A Channel is what has been set for one channel, under any spelling.
type Channel struct {
	// Spellings are those that have a setting, in order.
	Spellings []string
	// KeepMs is the shortest that any of them gives, so that no spelling escapes it. It is 0 if all are durable.
	KeepMs uint64
}

// Channels returns the channels that have been given a mode, by Key.
func Channels(state *group.State) map[string]Channel {
	channels := map[string]Channel{}
	for _, name := range state.Channels() {
		c := channels[Key(name)]
		c.Spellings = append(c.Spellings, name)
		if keep := state.Value(group.ChannelKeep(name)); keep > 0 && (c.KeepMs == 0 || keep < c.KeepMs) {
			c.KeepMs = keep
		}
		channels[Key(name)] = c
	}
	return channels
}
