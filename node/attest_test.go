package node_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"idrelay/chain/attest"
	"idrelay/node"
)

func TestAnAttestationIsSettledByPartiesWhoSignedApart(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("witness", "white", "black", "bystander")
		witness, white, black := team[0], team[1], team[2]
		id, err := white.g.OpenAttestation(w.Context(), "game 3", []node.MemberID{black.ID()}, new(witness.ID()))
		w.check(err)
		claims := func(m *member, outcome string) {
			w.Helper()
			_, err := m.g.Claim(w.Context(), id.Short(), outcome)
			w.check(err)
		}
		expect := func(state attest.State, outcome string, members ...*member) {
			w.Helper()
			w.converge(time.Minute, members...)
			for _, m := range members {
				if a, err := m.g.Attestation(id.String()); err != nil || a.State != state || a.Outcome != outcome {
					w.Fatalf("%s: %+v, %v", m.name, a, err)
				}
			}
		}
		expect(attest.StateOpen, "", team...)
		_, err = team[3].g.Claim(w.Context(), id.Short(), "1-0")
		w.refused(err, "neither a party")

		w.isolate(team...)
		s := white.openSession(node.SessionOptions{Audit: true})
		w.write(s, "1-0")
		w.close(s)
		claims(white, "1-0")
		claims(black, "0-1")
		expect(attest.StateOpen, "", white)
		w.route(nil)
		expect(attest.StateDisputed, "", team...)
		claims(witness, "1/2")
		expect(attest.StateAdjudicated, "1/2", team...)
		claims(black, "1-0")
		expect(attest.StateAgreed, "1-0", team...)

		w.check(witness.g.Remove(w.Context(), black.ID()))
		var file bytes.Buffer
		_, err = witness.g.ExportAttestation(id.Short(), &file)
		w.check(err)
		if report := node.VerifyFile(bytes.NewReader(file.Bytes())); !report.OK || report.Events != 5 || report.Attestation.Outcome != "1-0" {
			w.Fatalf("%+v", report)
		}
		for bit := 0; bit < 8*file.Len(); bit += 3 {
			changed := bytes.Clone(file.Bytes())
			if changed[bit/8] ^= 1 << (bit % 8); node.VerifyFile(bytes.NewReader(changed)).OK {
				w.Fatalf("it verifies with bit %d changed", bit)
			}
		}
	})
}

func TestNoNumberOfSecondThoughtsUndoesAnAgreement(t *testing.T) {
	simulate(t, func(w *world) {
		team := w.team("winner", "loser")
		winner, loser := team[0], team[1]
		id, err := winner.g.OpenAttestation(w.Context(), "game 3", []node.MemberID{loser.ID()}, nil)
		w.check(err)
		// Claims are read in the order of their IDs, so the more of these, the likelier that one is left out.
		for i := range 4000 {
			draft, err := attest.Claim{Attestation: id, Outcome: fmt.Sprint(i)}.Draft()
			w.check(err)
			_, err = loser.g.Mesh().Log().Write(w.Context(), draft)
			w.check(err)
		}
		loser.say("done")
		_, err = winner.g.Claim(w.Context(), id.String(), "7")
		w.check(err)
		w.converge(time.Minute, team...)
		var file bytes.Buffer
		a, err := winner.g.ExportAttestation(id.String(), &file)
		w.check(err)
		if report := node.VerifyFile(&file); a.Outcome != "7" || len(a.Claims) > 300 || !report.OK || report.Attestation.Outcome != "7" {
			w.Fatalf("%s, with %d claims; faults in the export: %v", a.State, len(a.Claims), report.Faults)
		}
	})
}
