package edge_test

import (
	"context"
	"fmt"
	"log"
	"net/http"

	"idrelay/node"
	"idrelay/node/edge"
)

// A node serves Quickring clients, and prints what they publish.
func Example() {
	ctx := context.Background()
	n, err := node.Open(node.Config{Home: "hub"})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = n.Close() }()

	// The first account founds a group to keep it in.
	shop, err := edge.Admin{Node: n}.CreateAccount(ctx, "shop", nil)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("say hello with", shop.Device, shop.Token)

	hub, err := edge.New(n, edge.Options{URL: "ws://127.0.0.1:7421" + edge.Path})
	if err != nil {
		log.Panic(err)
	}
	defer hub.Close()
	go func() { log.Print(http.ListenAndServe("127.0.0.1:7421", hub)) }()

	group, err := n.Group("")
	if err != nil {
		log.Panic(err)
	}
	for message, err := range edge.Messages(ctx, group, 0, true) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Printf("%s: %s\n", message.Topic, message.Payload)
	}
}
