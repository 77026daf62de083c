package ops

import "idrelay/node"

type attestRequest struct {
	ID, Subject, Witness, Outcome string
	With, Evidence                []string
}

func emitID(c *Call, id node.ID, err error) error {
	return answer(c, map[string]node.ID{"id": id}, err)
}

func (m *Mux) attestOps() {
	inGroup(m, "attest/open", openAttestation)
	inGroup(m, "attest/claim", func(c *Call, g *node.Group, r attestRequest) error {
		var evidence []node.ID
		for _, id := range r.Evidence {
			entry, err := g.Find(id)
			if err != nil {
				return err
			}
			evidence = append(evidence, entry.ID)
		}
		id, err := g.Claim(c, r.ID, r.Outcome, evidence...)
		return emitID(c, id, err)
	})
	inGroup(m, "attest/show", func(c *Call, g *node.Group, r attestRequest) error {
		a, err := g.Attestation(r.ID)
		return answer(c, a, err)
	})
	inGroup(m, "attest/list", func(c *Call, g *node.Group, _ none) error {
		all, err := g.Attestations()
		if err != nil {
			return err
		}
		return EmitAll(c, all)
	})
	inGroup(m, "attest/export", func(c *Call, g *node.Group, r attestRequest) error {
		a, err := g.ExportAttestation(r.ID, c)
		if err != nil {
			return err
		}
		return c.Conclude(map[string]any{"id": a.ID, "state": a.State, "events": 1 + len(a.Claims)})
	})
}

func openAttestation(c *Call, g *node.Group, r attestRequest) error {
	var others []node.MemberID
	for _, who := range r.With {
		member, err := g.Member(who)
		if err != nil {
			return err
		}
		others = append(others, member.ID)
	}
	var witness *node.MemberID
	if r.Witness != "" {
		member, err := g.Member(r.Witness)
		if err != nil {
			return err
		}
		witness = &member.ID
	}
	id, err := g.OpenAttestation(c, r.Subject, others, witness)
	return emitID(c, id, err)
}
