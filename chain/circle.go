package chain

// A Circle names a set of people who share keys in an encrypted group. The zero value is all the readers. With
// one ID it is a private channel, named by its first list. With two, in ascending order, it is those
// two people, or one person's own devices if both are the same.
type Circle [2]ID

// Pair returns the circle of two people.
func Pair(a, b ID) Circle {
	if a.Compare(b) > 0 {
		a, b = b, a
	}
	return Circle{a, b}
}

// IsPair reports whether the circle is a direct conversation's.
func (c Circle) IsPair() bool { return !c[1].IsZero() }
