package wire

import "google.golang.org/protobuf/encoding/protowire"

// A Message is the fields of a protobuf that hold bytes, by number. A browser reads libp2p's with it, since generated code would double its download.
type Message map[protowire.Number][][]byte

// Fields reads a protobuf, and passes over its numbers.
func Fields(data []byte) (Message, error) {
	m := Message{}
	for len(data) > 0 {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return nil, protowire.ParseError(size)
		} else if kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(data)
			value, _ := protowire.ConsumeBytes(data[tag:])
			m[number] = append(m[number], value)
		}
		data = data[size:]
	}
	return m, nil
}

// Last returns the value of a field that is not repeated, or nil.
func (m Message) Last(number protowire.Number) []byte {
	if all := m[number]; len(all) > 0 {
		return all[len(all)-1]
	}
	return nil
}

// AppendField adds a field of bytes to a protobuf.
func AppendField(message []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), value)
}
