package node_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"idrelay/node"
)

func TestAnEncryptedAttestationIsExportedWithItsOwnKeysOnly(t *testing.T) {
	simulate(t, func(w *world) {
		bridge, team := w.star("ann", "bob")
		ann, bob := team[0], team[1]
		_, err := ann.g.OpenAttestation(w.Context(), "the wager", []node.MemberID{bob.ID()}, new(bridge.ID()))
		w.refused(err, "is a bridge")
		id, err := ann.g.OpenAttestation(w.Context(), "the wager", []node.MemberID{bob.ID()}, nil)
		w.check(err)
		for _, m := range team {
			m.gets(time.Minute, id)
			_, err = m.g.Claim(w.Context(), id.String(), "bob has won")
			w.check(err)
		}
		w.converge(time.Minute, ann, bob, bridge)
		var file bytes.Buffer
		_, err = ann.g.ExportAttestation(id.String(), &file)
		w.check(err)
		if r := node.VerifyFile(bytes.NewReader(file.Bytes())); !r.OK || r.Events != 3 || r.Attestation.Subject != "the wager" || r.Attestation.Outcome != "bob has won" {
			w.Fatalf("%+v", r)
		}
		_, _, err = bob.Import(w.Context(), &file)
		w.refused(err, "holds an attestation")
		if all, err := bridge.g.Attestations(); err != nil || len(all) > 0 {
			w.Fatalf("the bridge lists %v, %v", all, err)
		}
		bridge.stop()
		bridge.holdsNone("the wager", "bob has won", "attestation.")
	})
}

func TestAnEncryptedHistoryIsCarriedByHandAndRestored(t *testing.T) {
	simulate(t, func(w *world) {
		bridge, team := w.star("ann", "bob", "eve")
		ann, bob, eve := team[0], team[1], team[2]
		ann.say("for all three")
		w.converge(time.Minute, ann, bob, eve, bridge)
		w.shape([][2]*member{{ann, bridge}}, ann, bob, eve, bridge)
		w.check(ann.g.Remove(w.Context(), eve.ID()))
		ann.say("without eve")
		content := noise(1000)
		sent := ann.sendFile(content, node.Message{Payload: []byte("a name")})
		w.converge(time.Minute, ann, bridge)

		var file bytes.Buffer
		events, err := bridge.g.Export(w.Context(), &file)
		if r := node.VerifyFile(bytes.NewReader(file.Bytes())); err != nil || !r.OK || r.Events != events {
			w.Fatalf("%d events, %v: %+v", events, err, r)
		}
		if !bytes.HasPrefix(file.Bytes(), []byte("idrelay export 1 encrypted-group\n")) || bytes.Contains(file.Bytes(), []byte("without eve")) {
			w.Fatalf("the file begins %.40q, or is not encrypted", file.Bytes())
		}
		stranger := w.add("stranger")
		for m, want := range map[*member][]string{bob: {"for all three", "without eve", "a name"}, eve: {"for all three"}, stranger: nil} {
			m.g, _, err = m.Import(w.Context(), bytes.NewReader(file.Bytes()))
			w.check(err)
			same(w, "what "+m.name+" reads", m.texts(), want...)
			m.verifies()
		}

		var backup bytes.Buffer
		_, err = ann.Backup(w.Context(), &backup)
		w.check(err)
		ann.stop()
		words, err := os.ReadFile(filepath.Join(ann.config.Home, "recovery.json"))
		w.check(err)
		ann.config.Home += "-restored"
		_, err = node.Restore(w.Context(), ann.config.Home, &backup)
		w.check(err)
		if restored, err := os.ReadFile(filepath.Join(ann.config.Home, "recovery.json")); !bytes.Equal(restored, words) {
			w.Fatalf("the restored home has another recovery key: %v", err)
		}
		ann.start()
		ann.say("restored")
		ann.fetches(sent, content)
		w.route(nil)
		bob.reads("for all three", "without eve", "a name", "restored")
	})
}
