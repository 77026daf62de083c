package node

import (
	"strings"
	"testing"
)

func TestDoctorSaysHowToRaiseSmallUDPBuffers(t *testing.T) {
	if udpBuffer() == 0 {
		t.Error("the system's limit is unknown")
	}
	c := Check{Detail: "listening"}
	if c.add(describeBuffers(quicBuffer)); c != (Check{Detail: "listening"}) {
		t.Errorf("with large buffers: %+v", c)
	}
	if c.add(describeBuffers(416 << 10)); !strings.HasPrefix(c.Detail, "listening; UDP buffers hold only 416 of") || !strings.Contains(c.Remedy, "net.core.rmem_max=") {
		t.Errorf("with Linux's usual buffers: %+v", c)
	}
}
