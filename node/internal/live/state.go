package live

import (
	"cmp"
	"errors"

	"idrelay/chain"
	"idrelay/eventstore"
	"idrelay/node/internal/marks"
	"idrelay/session"
)

// Why a session has no last state to give.
var (
	ErrOpen    = errors.New("the session has not ended")
	ErrNoState = errors.New("the session kept no state")
)

// LastState returns the state that an audited session ended with, checked against the checkpoint that
// signed it. Until then only the writer has one. It calls fetch before it reads a checkpoint's blob.
func (all *Sessions) LastState(header eventstore.Entry, fetch func(checkpoint *chain.Event)) (session.Update, error) {
	state := all.Audits.SavedState(header.ID) // before the view is taken, since it goes once the session has ended
	view := all.Log.View()
	last, err := marks.LastCheckpoint(view, header.Event)
	switch {
	case err != nil:
	case last.Ending != session.Continues:
		state, err = all.closingState(view, header.Event, last.Segment, fetch)
	case state == nil && marks.MayGoOn(view, header.Tenure, header.Circle):
		err = ErrOpen
	case state == nil:
		err = ErrNoState
	}
	if err != nil {
		return session.Update{}, err
	}
	_, signed, err := checkpointFrom(view, header.Event, state.Segment())
	if err != nil {
		return session.Update{}, err
	}
	payload, err := state.Open(&signed)
	return session.Update{Type: session.State, Session: header.ID, Author: header.Author, Index: signed.End(), Payload: payload}, err
}

func (all *Sessions) closingState(view *eventstore.View, header *chain.Event, segment uint64, fetch func(*chain.Event)) (session.StateBlob, error) {
	e, last, err := checkpointFrom(view, header, segment)
	if err != nil || e.Event == nil || !session.HoldsState(e.Event, &last) {
		return nil, cmp.Or(err, ErrNoState)
	}
	fetch(e.Event)
	return all.Audits.State(e, &last)
}

// checkpointFrom returns the first that counts from a segment on, or zero values.
func checkpointFrom(view *eventstore.View, header *chain.Event, segment uint64) (e eventstore.Entry, c session.Checkpoint, err error) {
	err = marks.EachCheckpoint(view, header, segment, func(entry eventstore.Entry, checkpoint session.Checkpoint) bool {
		e, c = entry, checkpoint
		return false
	})
	return e, c, err
}

// dropEndedStates lets go of what was saved for sessions that can have no more checkpoints. A writer may be let back into a circle.
func (all *Sessions) dropEndedStates() {
	view := all.Log.View()
	for _, id := range all.Audits.SavedSessions() {
		_ = view.Marked(marks.Session.Key(id), nil, func(header eventstore.Entry) bool { // the next start makes up for a failure
			if last, _ := marks.LastCheckpoint(view, header.Event); last.Ending != session.Continues || !view.State().Tenure(header.Tenure).Current() {
				all.Audits.DropState(id)
			}
			return false
		})
	}
}
