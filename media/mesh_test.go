package media

import (
	"maps"
	"slices"
	"testing"

	"idrelay/chain"
	"idrelay/chain/group"
)

// A lonelyMesh has offers, and no way to anyone.
type lonelyMesh struct {
	mesh
	services map[string]group.Capability
	offers   map[string][]chain.Key
	reader   chain.Key
}

func (m *lonelyMesh) serve(s service, _ func(chain.Key, stream) error) { m.services[s.name] = s.needs }
func (m *lonelyMesh) encrypted() bool                                  { return false }

func (m *lonelyMesh) EachOffer(_ string, visit func(chain.Key, string, []byte)) {
	for name, members := range m.offers {
		for _, member := range members {
			visit(member, name, []byte{1})
		}
	}
}

func (m *lonelyMesh) may(member chain.Key, c group.Capability) bool {
	return c == group.Carry || member == m.reader
}

func TestABridgeForwardsButIsInNoCall(t *testing.T) {
	reader, bridge := chain.Key{1}, chain.Key{2}
	m := &lonelyMesh{
		services: map[string]group.Capability{}, reader: reader,
		offers: map[string][]chain.Key{"call/both": {bridge, reader}, "call/alone": {bridge}},
	}
	s := newSwitch(m, reader, func(string) {})
	defer s.Close()
	if want := (map[string]group.Capability{"call-leg": group.Carry, "call-keys": group.Read}); !maps.Equal(m.services, want) {
		t.Errorf("the services need %v, not %v", m.services, want)
	}
	if calls := s.Calls(); len(calls) != 1 || !slices.Equal(calls["both"], []chain.Key{reader}) {
		t.Errorf("the calls are %v, and should be one with only %v", calls, reader)
	}
}
