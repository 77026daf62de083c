package ops

import "idrelay/node"

// Package control hands these results out under aliases, so they are promised.

// A GroupInfo names a group.
type GroupInfo struct {
	ID   node.ID `json:"id"`
	Name string  `json:"name"`
}

// A Pong is the result of a ping.
type Pong struct {
	RTTMs float64         `json:"rtt_ms"`
	Path  node.Path       `json:"path"`
	Via   []node.MemberID `json:"via"`
}

// A Transfer is the result of an export or an import.
type Transfer struct {
	GroupInfo
	Events uint64 `json:"events"`
}

// A SentFile is the result of sending a file.
type SentFile struct {
	node.Receipt
	node.File
}

// A CallInfo says who is in a call.
type CallInfo struct {
	Name         string          `json:"name"`
	Participants []node.MemberID `json:"participants"`
	// Private says that Name is the address of a private channel or a direct conversation.
	Private bool `json:"private,omitempty"`
}

// A JoinedCall is the first result of joining a call.
type JoinedCall struct {
	Name    string `json:"name"`
	RTPIn   string `json:"rtp_in"`
	Private bool   `json:"private,omitempty"`
}
