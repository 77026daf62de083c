package bell

import "testing"

func TestManyRingsWakeOnce(t *testing.T) {
	b := New()
	for _, rings := range []int{0, 1, 3, 0} {
		for range rings {
			b.Ring()
		}
		woken := 0
		for ; len(b) > 0; woken++ {
			<-b
		}
		if woken != min(rings, 1) {
			t.Errorf("%d rings woke %d times", rings, woken)
		}
	}
}
