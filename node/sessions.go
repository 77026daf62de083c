package node

import (
	"cmp"
	"slices"

	"idrelay/eventstore"
	"idrelay/node/internal/marks"
	"idrelay/session"
)

// maxClosedSessions bounds what Sessions holds in memory, however long the history is.
const maxClosedSessions = 10_000

// A SessionInfo is what the history says of a live session.
type SessionInfo struct {
	Session    ID       `json:"session"`
	Author     MemberID `json:"author"`
	AuthorName string   `json:"author_name"`
	// Channel is an address, and Private says that it is a private channel's or a direct conversation's.
	Channel string `json:"channel"`
	Private bool   `json:"private,omitempty"`
	// TimeMs is when its writer claims to have opened it.
	TimeMs int64 `json:"time_ms"`
	// Open says that its writer still reads there, and has not ended it. The writer may be offline.
	Open bool `json:"open"`
	// Audited says that Replay can give its frames, until they expire.
	Audited bool `json:"audited"`
	// Frames is how many its checkpoints have sealed so far.
	Frames uint64 `json:"frames"`
}

// Sessions lists the open sessions and then the latest 10,000 closed ones, each newest
// first. Those that carry a live channel's messages are left out, since Read gives what they hold.
// So are those of a private channel that this person is not in.
func (g *Group) Sessions() (all []SessionInfo, err error) {
	view := g.log.View()
	atlas, err := g.rooms.Atlas()
	if err != nil {
		return nil, err
	}
	var failure error
	var seen int
	err = view.Marked(marks.Session.Key(), nil, func(entry eventstore.Entry) bool {
		header, malformed := session.ParseHeader(entry.Event)
		room := atlas.Room(entry.Circle, string(entry.Channel))
		if malformed != nil || entry.Retracted || header.Kind != "" || !room.Public() && !atlas.In(room) {
			return true
		}
		writer := view.State().Tenure(entry.Tenure)
		var last session.Checkpoint
		last, failure = marks.LastCheckpoint(view, entry.Event)
		all = append(all, SessionInfo{
			Session: entry.ID, Author: entry.Author, AuthorName: writer.Name, Channel: atlas.Address(room), Private: !room.Public(), TimeMs: entry.Time,
			Open: last.Ending == session.Continues && marks.MayGoOn(view, entry.Tenure, entry.Circle), Audited: header.Audited, Frames: last.End(),
		})
		if seen++; seen%maxClosedSessions == 0 {
			all = foremostSessions(all)
		}
		return failure == nil
	})
	return foremostSessions(all), cmp.Or(err, failure)
}

func foremostSessions(all []SessionInfo) []SessionInfo {
	slices.SortFunc(all, func(a, b SessionInfo) int {
		if a.Open && !b.Open {
			return -1
		} else if b.Open && !a.Open {
			return 1
		}
		return cmp.Or(cmp.Compare(b.TimeMs, a.TimeMs), a.Session.Compare(b.Session))
	})
	if closed := slices.IndexFunc(all, func(s SessionInfo) bool { return !s.Open }); closed >= 0 {
		all = all[:min(len(all), closed+maxClosedSessions)]
	}
	return all
}
