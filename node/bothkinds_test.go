package node_test

import (
	"flag"
	"strings"
	"testing"
)

var allEncrypted = flag.Bool("all-encrypted", false, "found an encrypted group wherever a test would found an open one")

// encrypts reports whether found is to make an encrypted group.
func (w *world) encrypts() bool {
	return *allEncrypted || strings.HasPrefix(w.Name(), "TestAProgramForAnOpenGroup")
}

// hushed saves the words that a test for an open group knows nothing of, since the node warns until then.
func (m *member) hushed() *member {
	if m.w.encrypts() && m.WordsUnsaved() {
		m.saveWords()
	}
	return m
}

// The flag -all-encrypted does this for every test.
func TestAProgramForAnOpenGroupRunsInAnEncryptedOne(t *testing.T) {
	for name, test := range map[string]func(*testing.T){
		"followers":     TestAFollowerResumesFromItsCursor,
		"removal":       TestWritingPastARemovalIsRetractedEverywhere,
		"names":         TestAFormerNameCannotBeTakenUnmarked,
		"forgetting":    TestALeaveReachesAMemberBeforeItIsForgotten,
		"files":         TestAFileCrossesABridgeAndOutlivesItsSender,
		"sessions":      TestAnEditingSessionCrossesTwoBridges,
		"live channels": TestALiveChannelReadsLikeADurableOne,
		"attestations":  TestAnAttestationIsSettledByPartiesWhoSignedApart,
	} {
		t.Run(name, test)
	}
}
