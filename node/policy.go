package node

import (
	"context"
	"fmt"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
)

// A Setting is one number in a group's policy.
type Setting string

// The settings. The founder and admins can change them; MinVersion only the founder.
const (
	// MaxHops is how many relays an event or a stream may cross: 1 to 16, at first 4.
	MaxHops Setting = "max-hops"
	// CheckpointFrames is how many frames one checkpoint seals: 1 to 65,536, at first 256.
	CheckpointFrames Setting = "checkpoint-frames"
	// CheckpointInterval is how many ms a frame may stay unsealed: 10 to 3,600,000, at first 2,000.
	CheckpointInterval Setting = "checkpoint-interval"
	// MinVersion is the lowest protocol version that may still write.
	MinVersion Setting = "min-version"
	// PersonQuota is how many bytes of messages and files one person may store, or at first 0, for no limit. Only an encrypted group has it.
	PersonQuota Setting = "person-quota"
)

var settings = map[Setting]group.Setting{
	MaxHops: group.MaxHops, CheckpointFrames: group.CheckpointFrames,
	CheckpointInterval: group.CheckpointInterval, MinVersion: group.MinVersion,
}

// Settings returns the value of every setting.
func (g *Group) Settings() map[Setting]uint64 {
	values := map[Setting]uint64{}
	for name, key := range settings {
		values[name] = g.state().Value(key)
	}
	if g.Encrypted() {
		values[PersonQuota] = quotaOf(g.state())
	}
	return values
}

// Set changes a setting for the whole group.
func (g *Group) Set(ctx context.Context, name Setting, value uint64) error {
	if name == PersonQuota && !g.Encrypted() {
		return fmt.Errorf("only an encrypted group has a %s, since in an open one nobody can delete to make room", name)
	} else if name == PersonQuota {
		return g.set(ctx, group.PersonQuota, value)
	}
	key, ok := settings[name]
	if !ok {
		return notFound("there is no setting %q; there are %s, %s, %s and %s", name, MaxHops, CheckpointFrames, CheckpointInterval, MinVersion)
	}
	if name == MinVersion && value > chain.Version {
		return fmt.Errorf("this node speaks version %d and would lock itself out; upgrade it first", chain.Version)
	}
	return g.set(ctx, key, value)
}

func (g *Group) set(ctx context.Context, key group.Setting, value uint64) error {
	_, err := g.act(ctx, func(v *eventstore.View) (chain.Draft, error) { return v.State().Set(g.node.ID(), key, value) })
	return err
}
