package sorted

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
)

func TestSuccessorsLeaveTheirOriginalAndEachOtherAlone(t *testing.T) {
	type version struct {
		Map[int, int]
		want map[int]int
	}
	succeed := func(old version, seed uint64) version {
		random, v := rand.New(rand.NewPCG(seed, 0)), version{old.Successor(), maps.Clone(old.want)}
		for range 200 {
			set, deleted := random.IntN(1000), random.IntN(1000)
			v.want[set] = random.Int()
			v.Set(set, v.want[set])
			v.Delete(deleted)
			delete(v.want, deleted)
		}
		return v
	}
	versions := []version{{NewMap[int, int](cmp.Compare), map[int]int{}}}
	for round := range uint64(20) {
		last, next := versions[len(versions)-1], make([]version, 3)
		var writers sync.WaitGroup
		for i := range next {
			writers.Go(func() { next[i] = succeed(last, 3*round+uint64(i)) })
		}
		writers.Wait()
		versions = append(versions, next...)
	}
	for i, v := range append(versions, version{}) {
		if !maps.Equal(maps.Collect(v.All()), v.want) || v.Len() != len(v.want) || v.Get(500) != v.want[500] {
			t.Fatalf("version %d has changed", i)
		}
		var got []int
		for key := range v.From(500) {
			got = append(got, key)
		}
		if want := slices.DeleteFunc(slices.Sorted(maps.Keys(v.want)), func(key int) bool { return key < 500 }); !slices.Equal(got, want) {
			t.Fatalf("version %d has from 500 on %v, want %v", i, got, want)
		}
	}
}
