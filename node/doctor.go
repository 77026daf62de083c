package node

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"idrelay/relay"
)

const (
	lowDisk       = 256 << 20
	toleratedSkew = time.Minute
)

// A Check is one thing about a node that can go wrong.
type Check struct {
	Name string `json:"name"`
	OK   bool   `json:"ok"`
	// Detail says what was found. Remedy says what to do, or for a check that passes, what would be better still.
	Detail string `json:"detail"`
	Remedy string `json:"remedy"`
}

// Doctor checks the store, the disk, the clock, the ports and reachability, from what the node has seen.
func (n *Node) Doctor() []Check {
	status, seen := n.Status(), n.host.Reachability()
	if runtime.GOOS == "js" {
		return []Check{n.checkStore(status), checkDisk(status.Storage, n.store.Writable()), checkClock(seen), n.checkBrowsersReach(seen)}
	}
	return []Check{n.checkStore(status), checkDisk(status.Storage, n.store.Writable()), checkClock(seen), n.checkPorts(status, seen), n.checkReach(status, seen)}
}

func (n *Node) checkStore(status Status) Check {
	if slices.ContainsFunc(n.allGroups(), func(g *Group) bool { return g.log.SawDamage() }) {
		return Check{"store", false, "some stored events or files are damaged", "start a member who has them, and they come back by themselves ([Node.Verify with Repair] asks at once); " +
			"if none has, see [Node.Status]; then check the disk"}
	}
	var events uint64
	for _, g := range status.Groups {
		events += g.Events
	}
	return Check{"store", true, fmt.Sprintf("no damage met so far; events held: %d", events), ""}
}

func checkDisk(storage Storage, refusal error) Check {
	c := Check{"disk", true, fmt.Sprintf("the store takes %s, and %s are free", humanize.IBytes(storage.Total), humanize.IBytes(storage.Free)), ""}
	if refusal != nil {
		c.OK, c.Detail = false, refusal.Error()
	}
	if refusal != nil || storage.Free < lowDisk {
		c.Remedy = "make room on the disk, or run [Node.Compact]"
	}
	return c
}

func checkClock(seen relay.Reachability) Check {
	if len(seen.Skews) == 0 {
		return Check{"clock", true, "no member is connected to compare it with", ""}
	}
	// With this node's own among them, one member's wrong clock cannot be the median of three.
	skews := slices.Sorted(slices.Values(append(seen.Skews, 0)))
	skew := slices.MaxFunc([]time.Duration{skews[(len(skews)-1)/2], skews[len(skews)/2]}, func(a, b time.Duration) int { return int(a.Abs()/time.Second - b.Abs()/time.Second) })
	if skew.Abs() <= toleratedSkew {
		return Check{"clock", true, "it agrees with the connected members'", ""}
	}
	direction := map[bool]string{true: "behind", false: "ahead of"}[skew > 0]
	return Check{
		"clock", false, fmt.Sprintf("it is %s %s the connected members'", skew.Abs().Round(time.Second), direction),
		"turn on network time here, or there if this one is right; messages still arrive, but times and expiries are off",
	}
}

func (n *Node) checkReach(status Status, seen relay.Reachability) Check {
	const remedy = "forward the port to this machine and give [Config.Announce] HOST:PORT, or try [Config.PortMap]; one member that others can dial is enough"
	c := Check{Name: "reachability", OK: true}
	switch fault, stranded := n.host.PrivacyFault(), n.stranded(); {
	case fault != nil:
		c.OK, c.Detail, c.Remedy = false, fault.Error(), "start the relay, or leave privacy mode with [Config.PrivacyRelay set to off]"
	case seen.Links == 0 && slices.ContainsFunc(n.allGroups(), func(g *Group) bool { return g.IsMember() && g.state().Size() > 1 }):
		c.OK, c.Detail, c.Remedy = false, "no other member can be reached", "check that one is running, and what [Node.Status] says of it; then "+remedy
	case len(stranded) > 0:
		c.OK, c.Detail, c.Remedy = false, strings.Join(stranded, "; "), strandedRemedy
	case status.PrivacyRelay != "":
		c.Detail = "all goes through the privacy relay"
	case seen.Confirmed, seen.FromAfar > 0 && (seen.Public || seen.Mapped || len(n.config.Announce) > 0):
		c.Detail = "a member has dialled this node's public address, so it can bridge for the others"
	case seen.Refuted && len(n.config.Announce) > 0:
		c.OK, c.Detail, c.Remedy = false, "members cannot dial the announced address", "open that port for UDP and TCP, or correct [Config.Announce]"
	case seen.Refuted:
		c.Detail, c.Remedy = "members cannot dial its public address, so it is reached through those that they can", "to be such a member, open the port for UDP and TCP"
	case seen.Public:
		c.Detail = "it has a public address, which no member has tested yet"
	case seen.DialledIn > 0:
		c.Detail = fmt.Sprintf("it has no public address, but %d of its %d links were dialled in", seen.DialledIn, seen.Links)
	case len(n.allGroups()) > 0 && !slices.ContainsFunc(n.allGroups(), (*Group).IsMember):
		c.Detail = "it is a member of no group, so nobody has to reach it"
	default:
		c.Detail, c.Remedy = "it has no public address, so from other networks it is reached through members that have one", "to be such a member, "+remedy
	}
	return c
}

func (n *Node) checkBrowsersReach(seen relay.Reachability) Check {
	if seen.Links == 0 && slices.ContainsFunc(n.allGroups(), (*Group).IsMember) {
		return Check{"reachability", false, "no member that serves browsers can be reached", "check this device's network, and that the bridge is running"}
	}
	return Check{"reachability", true, "it reaches the others through members that serve browsers", ""}
}
