// Package demo plays a short story with real nodes on loopback. All that it
// reports, it has read back from them.
package demo

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"idrelay/chain"
	"idrelay/chain/people"
	"idrelay/chain/seal"
	"idrelay/chain/words"
	"idrelay/eventstore"
	"idrelay/node"
	"idrelay/relay"
)

const patience = time.Minute

// A Step is one scene's report.
type Step struct {
	Title string   `json:"title"`
	Lines []string `json:"lines"`
}

// An actor is an honest member.
type actor struct {
	*node.Node
	group *node.Group
}

// A cast is the five nodes. Only the bridge listens, so the others can reach nothing else.
type cast struct {
	dir, webURL                   string
	bridge, laptop, phone, tablet actor
	// These join only for those who stay to explore.
	desktop, server, camera actor

	// The rogue is a member that runs altered software.
	rogue      *relay.Group
	rogueKey   *chain.Signer
	rogueHost  *relay.Host
	rogueStore *eventstore.Store
}

// An Encore keeps the group busy after the story, until Explore returns.
type Encore struct {
	// WebURL is where the bridge's page will be served, if anywhere.
	WebURL  string
	Explore func(laptop, bridge *node.Node) error
}

// Run plays the story, and tells each step as it ends. The encore may be zero.
func Run(ctx context.Context, tell func(Step) error, encore Encore) (err error) {
	c := &cast{webURL: encore.WebURL}
	if c.dir, err = os.MkdirTemp("", "idrelay-demo"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.close()) }()
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, scene := range []func(context.Context) (Step, error){c.gather, c.crossBridge, c.stopForgery, c.catchUp, c.sealSession} {
		step, err := scene(limited)
		if err == nil {
			err = tell(step)
		}
		if err != nil {
			return err
		}
	}
	if encore.Explore == nil {
		return nil
	}
	if err := c.settleIn(limited); err != nil {
		return err
	}
	defer c.live(ctx)()
	return encore.Explore(c.laptop.Node, c.bridge.Node)
}

func (c *cast) open(name string) (*node.Node, error) {
	config := node.Config{Home: filepath.Join(c.dir, name), Name: name, NoListen: name != "bridge"}
	if !config.NoListen {
		config.Listen, config.WebURL = []string{"127.0.0.1:0"}, c.webURL
	}
	return node.Open(config)
}

func (c *cast) joinRogue(ctx context.Context, ticket string) (err error) {
	c.rogueKey = chain.GenerateSigner()
	if c.rogueStore, err = eventstore.Open(filepath.Join(c.dir, "rogue"), c.rogueKey, eventstore.Options{}); err != nil {
		return err
	}
	newcomer := func(name string, _ bool) (people.Newcomer, error) {
		device := people.Self{Name: name, WrapKey: seal.DeviceKey(c.rogueKey).Public()}
		return people.Newcomer{Signer: c.rogueKey, Name: name, Device: device, Recovery: words.New().Recovery()}, nil
	}
	if c.rogueHost, err = relay.Open(relay.Config{Signer: c.rogueKey, Store: c.rogueStore, Newcomer: newcomer}); err != nil {
		return err
	}
	c.rogue, err = c.rogueHost.Join(ctx, ticket, "rogue", nil)
	return err
}

func (c *cast) close() (err error) {
	if c.rogueHost != nil {
		err = c.rogueHost.Close()
	}
	if c.rogueStore != nil {
		err = errors.Join(err, c.rogueStore.Close())
	}
	for _, a := range []actor{c.camera, c.server, c.desktop, c.laptop, c.phone, c.tablet, c.bridge} {
		if a.Node != nil {
			err = errors.Join(err, a.Close())
		}
	}
	return errors.Join(err, os.RemoveAll(c.dir))
}

func (c *cast) nameOf(id node.MemberID) string {
	member, _ := c.bridge.group.Member(id.String())
	return member.Name
}

// receive waits for an actor to have an event.
func (a actor) receive(ctx context.Context, id node.ID) (node.Entry, error) {
	for entry, err := range a.group.Read(ctx, node.Query{Follow: true}) {
		if err != nil || entry.ID == id {
			return entry, err
		}
	}
	return node.Entry{}, ctx.Err()
}

// level waits for an actor to have the same events as another, whether or not it can read them.
func (a actor) level(ctx context.Context, with actor) error {
	return until(ctx, func() bool { return a.group.Status().Digest == with.group.Status().Digest })
}

func until(ctx context.Context, holds func() bool) error {
	for !holds() {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
