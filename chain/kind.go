package chain

import (
	"slices"
	"strings"
)

// The two reserved kinds that may expire. Each has room for its own fields beside a full payload.
const (
	// KindEdgePublish is a Quickring client's message.
	KindEdgePublish = "edge.publish"
	// KindSealed is an encrypted event. In an open group it is held to the rules of any other reserved kind.
	KindSealed = "group.sealed"
)

var (
	reservedPrefixes = []string{"group.", "member.", "invite.", "session.", "attestation.", "edge."}
	durablePrefixes  = []string{"identity.", "money.", "document."}
)

// Reserved reports whether a kind belongs to the protocol rather than to apps.
func Reserved(kind string) bool { return under(kind, reservedPrefixes) }

// MayExpire reports whether payloads of a kind may ever be deleted.
func MayExpire(kind string) bool {
	return kind == KindEdgePublish || kind == KindSealed || !Reserved(kind) && !under(kind, durablePrefixes)
}

func under(kind string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(kind, prefix) })
}

func validKind(kind string) bool {
	return kind != "" && len(kind) <= maxKind && !strings.ContainsFunc(kind, func(r rune) bool { return r <= ' ' || r > '~' })
}

func payloadLimit(kind string) uint64 {
	if kind == KindEdgePublish || kind == KindSealed {
		return MaxPayload + edgeAllowance
	}
	return MaxPayload
}
