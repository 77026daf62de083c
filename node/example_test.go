package node_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"idrelay/node"
)

// open starts a node in a temporary home, on loopback.
func open(name string) (n *node.Node, closeAndRemove func()) {
	home, err := os.MkdirTemp("", name)
	check(err)
	n, err = node.Open(node.Config{Home: home, Name: name, Listen: []string{"127.0.0.1:0"}})
	check(err)
	return n, func() {
		check(n.Close())
		check(os.RemoveAll(home))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// One node founds a group, and another joins it by ticket and follows it.
func Example() {
	ctx := context.Background()
	laptop, closeLaptop := open("laptop")
	defer closeLaptop()
	phone, closePhone := open("phone")
	defer closePhone()

	founded, err := laptop.Create(ctx, "family")
	check(err)
	_, err = founded.Publish(ctx, node.Message{Payload: []byte("sent before the phone joined")})
	check(err)
	invite, err := founded.Invite(ctx, node.InviteOptions{})
	check(err)

	joined, err := phone.Join(ctx, invite.Ticket, nil)
	check(err)
	var cursor uint64
	for entry, err := range joined.Read(ctx, node.Query{}) {
		check(err)
		fmt.Printf("%s: %s\n", entry.AuthorName, entry.Payload)
		cursor = entry.Cursor
	}

	// An app saves the cursor, and goes on from it with no gap and no repeat.
	_, err = founded.Publish(ctx, node.Message{Payload: []byte("and after")})
	check(err)
	for entry, err := range joined.Read(ctx, node.Query{After: cursor, Follow: true}) {
		check(err)
		fmt.Printf("%s: %s\n", entry.AuthorName, entry.Payload)
		break
	}
	// Output:
	// laptop: sent before the phone joined
	// laptop: and after
}
