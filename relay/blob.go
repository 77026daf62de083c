package relay

import (
	"errors"
	"io"

	"idrelay/chain"
	"idrelay/eventstore/blob"
)

// A blobRequest asks for one piece or, without one, for the tree. The answer is
// one message, which is empty if the member does not have it sound, or has it at another size.
type blobRequest struct {
	Hash  chain.ID `cbor:"1,keyasint"`
	Piece *uint64  `cbor:"2,keyasint,omitempty"`
	Size  uint64   `cbor:"3,keyasint,omitempty"`
}

func (g *Group) serveBlobs(s *Stream) error {
	release, ok := g.transfers.take(s.Peer)
	if !ok {
		g.host.config.Dropped("too_many_transfers")
		return errBusy
	}
	defer release()
	s.sendBulk()
	var file *blob.File
	closeFile := func() {
		if file != nil {
			_ = file.Close()
		}
	}
	defer closeFile()
	var own *ownBlob
	defer func() { own.letGo() }()
	for piece := []byte(nil); ; {
		var request blobRequest
		if err := s.Receive(&request, maxPreface); errors.Is(err, io.EOF) {
			if own != nil {
				own.taken.Store(true)
			}
			return nil
		} else if err != nil {
			return err
		}
		if last := g.handover.blob.Load(); last != nil && last.hash == request.Hash && last != own {
			own.letGo()
			own = last
			own.takers.Add(1)
		}
		if file == nil || file.Hash != request.Hash {
			closeFile()
			file, _ = g.log.Blobs.Open(request.Hash)
		}
		var answer []byte
		switch {
		case file == nil || file.Size != request.Size:
		case request.Piece == nil:
			answer = file.Tree
		default:
			piece, _ = file.Piece(*request.Piece, piece) // the store itself records damage
			answer = piece
		}
		if err := s.WriteMessage(answer); err != nil {
			return err
		}
	}
}
