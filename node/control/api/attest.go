//go:build !js

package api

import (
	"io"

	"idrelay/node"
	"idrelay/node/internal/ops"
)

// AttestOpenArgs are the arguments of AttestOpen.
type AttestOpenArgs struct {
	// Subject says what the outcome is of.
	Subject string `json:"subject,omitempty"`
	// With names the other parties.
	With []string `json:"with,omitempty"`
	// Witness names a member who may rule on a dispute.
	Witness string `json:"witness,omitempty"`
}

// A Written names the event that an operation wrote.
type Written struct {
	ID node.ID `json:"id"`
}

// AttestOpen is the operation attest/open.
var AttestOpen = declare(ops.One(ops.Spec{
	Name: "attest/open",
	Doc:  "Open an attestation between this node and others",
}, func(c *ops.Call, a AttestOpenArgs) (Written, error) {
	var others []node.MemberID
	for _, who := range a.With {
		member, err := c.Group.Member(who)
		if err != nil {
			return Written{}, err
		}
		others = append(others, member.ID)
	}
	var witness *node.MemberID
	if a.Witness != "" {
		member, err := c.Group.Member(a.Witness)
		if err != nil {
			return Written{}, err
		}
		witness = &member.ID
	}
	id, err := c.Group.OpenAttestation(c, a.Subject, others, witness)
	return Written{id}, err
}))

// AttestClaimArgs are the arguments of AttestClaim.
type AttestClaimArgs struct {
	// ID is the attestation's, or at least 8 digits of it.
	ID string `json:"id,omitempty"`
	// Outcome is compared with the others' byte for byte.
	Outcome string `json:"outcome,omitempty"`
	// Evidence holds the IDs of events.
	Evidence []string `json:"evidence,omitempty"`
}

// AttestClaim is the operation attest/claim.
var AttestClaim = declare(ops.One(ops.Spec{
	Name: "attest/claim",
	Doc:  "Sign an outcome or, as the witness, a ruling",
}, func(c *ops.Call, a AttestClaimArgs) (Written, error) {
	var evidence []node.ID
	for _, id := range a.Evidence {
		entry, err := c.Group.Find(id)
		if err != nil {
			return Written{}, err
		}
		evidence = append(evidence, entry.ID)
	}
	id, err := c.Group.Claim(c, a.ID, a.Outcome, evidence...)
	return Written{id}, err
}))

// AttestList is the operation attest/list.
var AttestList = declare(ops.List(ops.Spec{
	Name: "attest/list",
	Doc:  "List the group's attestations",
}, func(c *ops.Call, _ None) ([]node.Attestation, error) { return c.Group.Attestations() }))

// AttestationArgs are the arguments of AttestShow and AttestExport.
type AttestationArgs struct {
	// ID is the attestation's, or at least 8 digits of it.
	ID string `json:"id,omitempty"`
}

// AttestShow is the operation attest/show.
var AttestShow = declare(ops.One(ops.Spec{
	Name: "attest/show",
	Doc:  "Give an attestation's state and claims",
}, func(c *ops.Call, a AttestationArgs) (node.Attestation, error) { return c.Group.Attestation(a.ID) }))

// An AttestationFile says what AttestExport wrote.
type AttestationFile struct {
	Events int     `json:"events"`
	ID     node.ID `json:"id"`
	State  string  `json:"state"`
}

// AttestExport is the operation attest/export.
var AttestExport = declare(ops.Raw(ops.Spec{
	Name: "attest/export",
	Doc:  "Write an attestation as a file that anyone can verify",
}, func(c *ops.Call, a AttestationArgs, w io.Writer) (AttestationFile, error) {
	exported, err := c.Group.ExportAttestation(a.ID, w)
	return AttestationFile{1 + len(exported.Claims), exported.ID, string(exported.State)}, err
}))
