// Package bell wakes a goroutine that has work waiting. It is a part of the node, and lies here so that every layer can import it.
package bell

// A Bell wakes the one goroutine that receives from it, once, however often it has been rung since.
type Bell chan struct{}

// New returns a bell that has not been rung.
func New() Bell { return make(Bell, 1) }

// Ring never waits.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}
