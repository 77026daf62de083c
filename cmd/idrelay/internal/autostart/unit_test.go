package autostart

import (
	"strings"
	"testing"
)

// A user's own systemd has no capability to give, and would refuse to start the unit.
func TestOnlyAUnitForBootMayOpenLowPorts(t *testing.T) {
	for _, boot := range []bool{false, true} {
		if unit := unitTemplate(boot); strings.Contains(unit, "}}AmbientCapabilities=CAP_NET_BIND_SERVICE\n") != boot {
			t.Errorf("with boot %v:\n%s", boot, unit)
		}
	}
}
