package group

import (
	"cmp"
	"fmt"
	"math"
)

// A Setting names one number in the group's policy.
type Setting struct {
	name, subject string
}

// The group-wide settings.
var (
	// MaxHops is how many relays an event or a stream may cross.
	MaxHops = Setting{name: "max-hops"}
	// CheckpointFrames is how many frames of a live session one checkpoint seals.
	CheckpointFrames = Setting{name: "checkpoint-frames"}
	// CheckpointInterval is how long a frame may stay unsealed, in ms.
	CheckpointInterval = Setting{name: "checkpoint-interval"}
	// MinVersion is the lowest protocol version that may write. Only the founder sets it.
	MinVersion = Setting{name: "min-version"}
	// PersonQuota is how many bytes one person may store in an encrypted group, or 0 for no limit.
	PersonQuota = Setting{name: "person-quota"}
)

const channelKeep = "channel-keep"

// ChannelKeep is how long a live channel's history is kept, in ms. It is 0
// for a durable channel.
func ChannelKeep(channel string) Setting { return Setting{name: channelKeep, subject: channel} }

func (k Setting) String() string { return k.name }

func (k Setting) compare(other Setting) int {
	return cmp.Or(cmp.Compare(k.name, other.name), cmp.Compare(k.subject, other.subject))
}

var ranges = map[string]struct{ initial, least, most uint64 }{
	MaxHops.name:            {4, 1, 16},
	CheckpointFrames.name:   {256, 1, 65536},
	CheckpointInterval.name: {2000, 10, 3_600_000},
	MinVersion.name:         {1, 1, math.MaxUint16},
	channelKeep:             {0, 0, 100 * 365 * 86_400_000},
}

// allows is true of any value of a setting that a later version may define.
func (k Setting) allows(value uint64) bool {
	r, known := ranges[k.name]
	return !known || value >= r.least && value <= r.most
}

func (k Setting) check(value uint64) error {
	if k.allows(value) {
		return nil
	}
	r, unit := ranges[k.name], ""
	if k == CheckpointInterval || k.name == channelKeep {
		unit = " ms"
	}
	return fmt.Errorf("%s must be from %d to %d%s", k, r.least, r.most, unit)
}

// groupName carries a new name as its subject, which is the value and so no part of its key.
const groupName = "name"

// Called is the setting that gives the group a new name. Its value is 0.
func Called(name string) Setting { return Setting{name: groupName, subject: name} }

func (k Setting) key() Setting {
	if k.name == groupName {
		k.subject = ""
	}
	return k
}

func (s *setting) key() Setting { return Setting{name: s.Name, subject: string(s.Subject)}.key() }

// LatestName returns the name that the group was last given.
func (s *State) LatestName() string {
	if values := s.settings.Get(Setting{name: groupName}); len(values) > 0 {
		if name := string(values[len(values)-1].body.(*setting).Subject); CheckName(name) == nil {
			return name
		}
	}
	return s.Name
}

// AllNames returns every name that the group has had, in no order.
func (s *State) AllNames() []string {
	names := []string{s.Name}
	for act, b := range every[*setting](s) {
		if b.Name == groupName && s.Counts(act.ref.ID) {
			names = append(names, string(b.Subject))
		}
	}
	return names
}

// Value returns a setting's value: among those not replaced, the one with the
// greatest event ID.
func (s *State) Value(key Setting) uint64 {
	if values := s.settings.Get(key); len(values) > 0 {
		return values[len(values)-1].body.(*setting).Value
	}
	return ranges[key.name].initial
}

// Channels returns the channels that have been given a mode, in order.
func (s *State) Channels() (names []string) {
	for key := range s.settings.All() {
		if key.name == channelKeep {
			names = append(names, key.subject)
		}
	}
	return names
}

func (s *State) resolveSettings() {
	for act, b := range every[*setting](s) {
		if s.Counts(act.ref.ID) {
			s.markReplaced(b)
		}
	}
	for act, b := range every[*setting](s) {
		if s.Counts(act.ref.ID) && !s.replaced.Get(act.ref.ID) {
			s.settings.Set(b.key(), append(s.settings.Get(b.key()), act))
		}
	}
}

// markReplaced passes through values that no longer count, or voiding one
// would bring back a value that its successor had already superseded.
func (s *State) markReplaced(by *setting) {
	for pending := []*setting{by}; len(pending) > 0; pending = pending[1:] {
		for _, ref := range pending[0].Replaces {
			act := s.act(ref.ID)
			if act == nil || s.replaced.Get(ref.ID) {
				continue
			}
			if old, ok := act.body.(*setting); ok && old.key() == by.key() {
				s.replaced.Set(ref.ID, true)
				pending = append(pending, old)
			}
		}
	}
}
