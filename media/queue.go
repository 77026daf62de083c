package media

// queuedPackets is about a key frame of video. Anything that waits longer is too late to play.
const queuedPackets = 256

// A queue drops its oldest item rather than hold anyone up.
type queue[T any] chan T

func (q queue[T]) push(item T) (dropped bool) {
	for {
		select {
		case q <- item:
			return dropped
		default:
		}
		select {
		case <-q:
			dropped = true
		default:
		}
	}
}
