package eventstore

import (
	"cmp"
	"context"
	"errors"

	"idrelay/chain"
	"idrelay/chain/group"
	"idrelay/chain/seal"
)

// SealNotice encrypts something for a circle that is not to be stored, under the key that an event would have now.
// If there is none it calls writable, and then has one made.
func (l *Log) SealNotice(ctx context.Context, c chain.Circle, content []byte, writable func(context.Context) error) ([]byte, error) {
	self := l.store.signer.Key()
	for range 3 { // an exclusion may come between making a key and using it
		view := l.View()
		ring, encrypted := view.Ring()
		if !encrypted || !view.State().May(self, group.ReadIn(c)) {
			return nil, group.ErrNotAllowed
		}
		key, err := ring.Choose(c)
		if key != nil {
			return key.SealNotice(l.id, self, content), nil
		}
		if err == nil {
			err = writable(ctx)
		}
		if err == nil { // keys are made only inside a commit, for a sealed event, and this is the least of those
			_, err = l.Commit(ctx, chain.Draft{Kind: seal.KindChannel, Circle: c})
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, errors.New("the group's key keeps changing; try again")
}

// NoticeCircle returns the circle that a notice is for. The error is as for OpenNotice.
func (l *Log) NoticeCircle(notice []byte) (chain.Circle, error) {
	held, err := l.heldKey(seal.NoticeKey(notice))
	if held == nil {
		return chain.Circle{}, cmp.Or(err, seal.ErrShut)
	}
	return held.circle, nil
}

// OpenNotice returns what an author has sealed for a circle. The error is seal.ErrShut if this node cannot open it, or not yet.
func (l *Log) OpenNotice(c chain.Circle, author chain.Key, notice []byte) ([]byte, error) {
	held, err := l.heldKey(seal.NoticeKey(notice))
	if held == nil || held.circle != c {
		return nil, cmp.Or(err, seal.ErrShut)
	}
	return held.secret.OpenNotice(l.id, author, notice)
}
