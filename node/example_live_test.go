package node_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"idrelay/node"
)

// A buffer is shared text, and an edit is one frame.
type (
	buffer []rune
	edit   struct {
		At, Delete int
		Insert     string
	}
)

func (e edit) encode() []byte {
	frame, err := json.Marshal(e)
	check(err)
	return frame
}

// apply ignores what makes no sense: frames are authentic, but they are another member's input.
func (b *buffer) apply(frame []byte) {
	var e edit
	if json.Unmarshal(frame, &e) == nil && e.At >= 0 && e.Delete >= 0 && e.Delete <= len(*b)-e.At {
		*b = slices.Replace(*b, e.At, e.At+e.Delete, []rune(e.Insert)...)
	}
}

// A latecomer rebuilds a shared text buffer from its latest state and the frames since.
func ExampleGroup_Watch() {
	ctx := context.Background()
	laptop, closeLaptop := open("laptop")
	defer closeLaptop()
	group, err := laptop.Create(ctx, "editors")
	check(err)

	session, err := group.OpenSession(ctx, node.SessionOptions{Channel: "notes.txt"})
	check(err)
	var text buffer
	press := func(e edit) {
		text.apply(e.encode())
		check(session.Write(e.encode()))
	}
	press(edit{Insert: "Hello"})
	press(edit{At: 5, Insert: " world"})
	check(session.SetState([]byte(string(text))))
	press(edit{At: 6, Delete: 5, Insert: "latecomer"})

	tablet, closeTablet := open("tablet")
	defer closeTablet()
	invite, err := group.Invite(ctx, node.InviteOptions{})
	check(err)
	joined, err := tablet.Join(ctx, invite.Ticket, nil)
	check(err)

	var rebuilt buffer
	for update, err := range joined.Watch(ctx, "notes.txt") {
		check(err)
		switch update.Type {
		case node.UpdateState:
			rebuilt = buffer(string(update.Payload))
			fmt.Println("state:", string(rebuilt))
		case node.UpdateFrame:
			rebuilt.apply(update.Payload)
			fmt.Println("frame:", string(rebuilt))
			_, err := session.Close()
			check(err)
		case node.UpdateClosed:
			fmt.Println("all confirmed:", update.Clean)
			return
		}
	}
	// Output:
	// state: Hello world
	// frame: Hello latecomer
	// all confirmed: true
}
