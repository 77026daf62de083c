package node_test

import (
	"flag"
	"regexp"
	"strings"
	"testing"
)

var allEncrypted = flag.Bool("all-encrypted", false, "found an encrypted group wherever a test would found an open one")

// onlyOpen names the tests that count a group's events, craft them or look for plain bytes, as no app would.
var onlyOpen = regexp.MustCompile(`FlippedBitIsNamed|CommitWasCutOff|WrongSizesForAHash|SourceThatLies|EditingSessionCrosses|OnlyItsKeyGets|WasImportedOr|` +
	`ThatAWaitingEventNeeds|InNoFile|CitingVeryOld|OnlyThoseInACall`)

// encrypts reports whether found is to make an encrypted group.
func (w *world) encrypts() bool {
	return *allEncrypted && !onlyOpen.MatchString(w.Name()) || strings.HasPrefix(w.Name(), "TestAProgramForAnOpenGroup")
}

// hushed saves the words that a test for an open group knows nothing of, since the node warns until then.
func (m *member) hushed() *member {
	if m.w.encrypts() && m.WordsUnsaved() {
		m.saveWords()
	}
	return m
}

// The flag -all-encrypted does this for every other test too.
func TestAProgramForAnOpenGroupRunsInAnEncryptedOne(t *testing.T) {
	for name, test := range map[string]func(*testing.T){
		"followers":     TestAFollowerResumesFromItsCursor,
		"removal":       TestWritingPastARemovalIsRetractedEverywhere,
		"names":         TestAFormerNameCannotBeTakenUnmarked,
		"forgetting":    TestForgettingStopsOneGroupAndLeavesNothingOfIt,
		"files":         TestAFileCrossesABridgeAndOutlivesItsSender,
		"sessions":      TestRemovalEndsWatchingAndWriting,
		"live channels": TestALiveChannelReadsLikeADurableOne,
		"to-do lists":   TestToDoListsAgreeAfterAPartition,
		"last states":   TestAMemberWhoWasOfflineHasTheLastState,
		"saved states":  TestTheLastStateOutlivesItsWritersCrash,
		"attestations":  TestAnAttestationIsSettledByPartiesWhoSignedApart,
	} {
		t.Run(name, test)
	}
}
