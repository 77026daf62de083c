package live

import (
	"context"
	"errors"
	"testing"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/node/internal/rooms"
)

type unlinkedMesh struct {
	Mesh
	served group.Capability
}

func (m *unlinkedMesh) Serve(_ string, needs group.Capability, _ func(chain.Key, Stream) error) {
	m.served = needs
}

func TestABridgeNeitherWritesNorIsServedFrames(t *testing.T) {
	mesh := new(unlinkedMesh)
	all := New(t.Context(), Config{Mesh: mesh, Writable: func(_ context.Context, needs group.Capability) error {
		if needs != group.Carry {
			return group.ErrNotAllowed
		}
		return nil
	}})
	if mesh.served != group.Read {
		t.Errorf("watching needs %v, and should need Read", mesh.served)
	}
	if _, err := all.Open(t.Context(), Options{}); !errors.Is(err, group.ErrNotAllowed) {
		t.Errorf("opening a session: %v", err)
	}
	if _, err := all.Send(t.Context(), rooms.Room{Name: "general"}, "chat.message", nil); !errors.Is(err, group.ErrNotAllowed) {
		t.Errorf("sending on a live channel: %v", err)
	}
}
