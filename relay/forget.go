package relay

import (
	"errors"
	"fmt"
	"slices"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/eventstore"
)

// maxForgotten is how many of the groups that it forgot last a host turns away.
const maxForgotten = 256

var errStillMember = errors.New("this node is a member of the group")

// Forget stops a group that this node is not a member of, and deletes it from the store.
// Members cannot bring it back, as they do for a node that has lost its store; only Join or Group does.
func (h *Host) Forget(g *Group) (bytesFreed uint64, err error) {
	if !h.enter() {
		return 0, eventstore.ErrClosed
	}
	defer h.exit()
	h.opening.Lock()
	defer h.opening.Unlock()
	switch {
	case h.tagged(g.tag) != g:
		return 0, errors.New("the group has been forgotten already")
	case g.may(group.Carry, h.self) && g.Ended() == "":
		return 0, errStillMember
	}
	// Saved first: after a crash the group is either still in the store, or turned away.
	tags := slices.Concat(h.config.Forgotten, []chain.ID{g.tag})
	if err := h.setForgotten(tags[max(len(tags)-maxForgotten, 0):]); err != nil {
		return 0, err
	}
	if h.config.OnForget != nil {
		h.config.OnForget(g)
	}
	g.end()
	g.tasks.Wait()
	h.mu.Lock()
	delete(h.groups, g.tag)
	h.mu.Unlock()
	g.changes.announce()

	if bytesFreed, err = h.config.Store.Forget(g.log.ID()); err != nil {
		return 0, fmt.Errorf("the group has stopped, but not all of it is deleted: %w; restart the node, and forget it again if it is still there", err)
	}
	return bytesFreed, nil
}

// setForgotten needs h.opening to be held.
func (h *Host) setForgotten(tags []chain.ID) error {
	if slices.Equal(tags, h.config.Forgotten) {
		return nil
	}
	if h.config.SaveForgotten != nil {
		if err := h.config.SaveForgotten(tags); err != nil {
			return err
		}
	}
	h.config.Forgotten = tags
	return nil
}
