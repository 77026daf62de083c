package node

import (
	"encoding/hex"
	"fmt"
	"strings"

	"idrelay/eventstore"
	"idrelay/node/internal/marks"
)

// listing names the command that shows the IDs of a kind of thing.
func listing(noun string) string {
	switch noun {
	case "attestation":
		return "[Group.Attestations]"
	case "blob":
		return "[Group.Read]"
	}
	return "[Group.Read with All]"
}

// idPrefix returns the bytes that an ID, or at least 8 of its first digits, stands for.
func idPrefix(noun, id string) ([]byte, error) {
	prefix, err := hex.DecodeString(id[:len(id)&^1])
	if err != nil || len(prefix) < 4 || len(id) > 2*len(ID{}) {
		return nil, fmt.Errorf("%q is no %s ID: give at least 8 of its hex digits, as %s shows them", id, noun, listing(noun))
	}
	return prefix, nil
}

// findMarked returns the counted event that a table lists under an ID, or a unique prefix of one.
func findMarked(view *eventstore.View, table marks.Table, noun, id string) (eventstore.Entry, error) {
	prefix, err := idPrefix(noun, id)
	if err != nil {
		return eventstore.Entry{}, err
	}
	var matches []eventstore.Entry
	err = view.Marked(append(table.Key(), prefix...), nil, func(entry eventstore.Entry) bool {
		if !entry.Retracted && strings.HasPrefix(entry.ID.String(), strings.ToLower(id)) {
			matches = append(matches, entry)
		}
		return len(matches) < 2
	})
	switch {
	case err != nil:
		return eventstore.Entry{}, err
	case len(matches) == 0:
		return eventstore.Entry{}, notFound("this node has no %s %s in this group; see %s", noun, id, listing(noun))
	case len(matches) > 1:
		return eventstore.Entry{}, fmt.Errorf("%s is ambiguous; give more digits", id)
	}
	return matches[0], nil
}
