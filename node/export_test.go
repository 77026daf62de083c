package node

import (
	"net"

	"idrelay/chain"
	"idrelay/relay"
)

// What tests need that apps must not have.

func (c *Config) SetListenUDP(listen func(*net.UDPAddr) (net.PacketConn, error)) {
	c.listenUDP = listen
}
func (c *Config) SetFreeSpace(free func() (uint64, error)) { c.freeSpace = free }
func (n *Node) Signer() *chain.Signer                      { return n.home.Signer }
func (g *Group) Mesh() *relay.Group                        { return g.mesh }

// MakeWords does what the first join of an encrypted group would.
func (n *Node) MakeWords() error {
	_, err := n.home.EnsureRecovery()
	return err
}

func (c *Config) SetAuditQuota(bytes uint64) { c.auditQuota = bytes }
