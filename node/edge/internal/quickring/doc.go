// Package quickring is the Quickring v1 wire format, generated from quickring.proto.
package quickring

//go:generate go run github.com/bufbuild/buf/cmd/buf@v1.75.0 generate
