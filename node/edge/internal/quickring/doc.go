// Package quickring is the Quickring v1 wire format, generated from quickring.proto.
package quickring

//go:generate sh -c "protoc --plugin=protoc-gen-go=$(go tool -n protoc-gen-go) --go_out=paths=source_relative:. quickring.proto"
