package chain

import (
	"slices"
	"strings"
)

// KindEdgePublish is a Quickring client's message. It is the one reserved
// kind that may expire, and it has room for its own fields beside a full payload.
const KindEdgePublish = "edge.publish"

var (
	reservedPrefixes = []string{"group.", "member.", "invite.", "session.", "attestation.", "edge."}
	durablePrefixes  = []string{"identity.", "money.", "document."}
)

// Reserved reports whether a kind belongs to the protocol rather than to apps.
func Reserved(kind string) bool { return under(kind, reservedPrefixes) }

// MayExpire reports whether payloads of a kind may ever be deleted.
func MayExpire(kind string) bool {
	return kind == KindEdgePublish || !Reserved(kind) && !under(kind, durablePrefixes)
}

func under(kind string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(kind, prefix) })
}

func validKind(kind string) bool {
	return kind != "" && len(kind) <= maxKind && !strings.ContainsFunc(kind, func(r rune) bool { return r <= ' ' || r > '~' })
}

func payloadLimit(kind string) uint64 {
	if kind == KindEdgePublish {
		return MaxPayload + edgeAllowance
	}
	return MaxPayload
}
