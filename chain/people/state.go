package people

import (
	"slices"

	"idrelay/chain"
)

// A Role says what a person may do.
type Role string

// The roles, from the most powerful down. The first three read.
const (
	Owner   Role = "founder"
	Admin   Role = "admin"
	Member  Role = "member"
	Waiting Role = "waiting"
	Bridge  Role = "bridge"
)

// A Person is someone whose first join is known.
type Person struct {
	// ID is that of the first join, or of the genesis.
	ID   chain.ID
	Name string
	Role Role
	// RecoveryKey signs the person's statements, and keys are wrapped for RecoveryWrapKey.
	RecoveryKey     chain.Key
	RecoveryWrapKey []byte
	// Admitted and Welcomed stay true once the person has left or been removed.
	Admitted, Welcomed bool

	first      *Act
	devices    []*Device
	statements []*Act
	tree       *tree

	// vouchers are the person's own acts of that sort, in order of ID.
	vouchers               []*Act
	admittedBy, welcomedBy *Act
	// offered says that the person is not welcomed, but would be if some void acts counted.
	offered  bool
	offices  []*office
	removals []*Act
	// named holds the renamings that are not replaced.
	named []*Act
}

// Current reports whether the person has been admitted, and has neither left nor been removed.
func (p *Person) Current() bool { return p.Admitted && !p.Removed() && !p.Left() }

// Reads reports whether the person is a reader now.
func (p *Person) Reads() bool { return p.Welcomed && p.Current() }

// Removed reports whether a counted removal names the person.
func (p *Person) Removed() bool { return len(p.removals) > 0 }

// Left reports whether a leave of the person's counts.
func (p *Person) Left() bool { return len(p.tree.leaves) > 0 }

// Devices returns every device that names the person, in order of ID, whether or not it counts.
func (p *Person) Devices() []*Device { return p.devices }

// CurrentDevices returns those that can act for the person now.
func (p *Person) CurrentDevices() []*Device {
	return slices.DeleteFunc(slices.Clone(p.devices), func(d *Device) bool { return !d.Current() })
}

// First returns the person's first join, or the genesis.
func (p *Person) First() *Act { return p.first }

// Statements returns how many of the person's statements are linked.
func (p *Person) Statements() int { return len(p.statements) }

// A Device is one tenure of one person.
type Device struct {
	// ID is that of its join.
	ID      chain.ID
	Key     chain.Key
	Name    string
	WrapKey []byte
	Person  *Person

	join *Act
	// namedParent is zero for the recovery key.
	namedParent chain.ID
	// treeActs are its enrolments, revocations and leaves. revocations are all that name it.
	treeActs, revocations []*Act
}

func (d *Device) node() *node { return d.Person.tree.nodes[d.ID] }

// Enrolled reports whether the device's join counts.
func (d *Device) Enrolled() bool { return d.Person.Admitted && d.node().enrolledBy != nil }

// Revoked reports whether a revocation has ended the device, or one above it.
func (d *Device) Revoked() bool { return len(d.node().revocations) > 0 }

// Current reports whether the device can act for its person now.
func (d *Device) Current() bool { return d.Enrolled() && !d.Revoked() && d.Person.Current() }

// Parent returns the device that is next above, or nil for the recovery key.
func (d *Device) Parent() *Device {
	if parent := d.node().parent; parent != nil {
		return parent.device
	}
	return nil
}

// Under reports whether the device is below another in their person's tree.
func (d *Device) Under(above *Device) bool { return d.node().under(above.node()) }

// Limits holds some tips for each cut that binds the device. An ordinary
// event counts only if it is one of each list's tips, or a chain ancestor of one.
func (d *Device) Limits() [][]chain.Ref { return d.Person.tree.limits(d.node()) }

// An office is one term as the owner, or one promotion.
type office struct {
	// by is the handover or the promotion. It is nil for the founder's first term.
	by     *Act
	holder *Person
	owner  bool
	// ends holds the demotions, or the next handover.
	ends []*Act
	tree *tree
}

func (o *office) basis() basis {
	if o.by == nil {
		return nil
	}
	return basis{o.by.ref}
}

// A State is what a set of acts amounts to. It is never changed.
type State struct {
	// Name is the group's name. It is empty until the genesis is known.
	Name string

	id      chain.ID
	lineage Lineage
	acts    map[chain.ID]*Act
	sorted  []*Act
	counted map[chain.ID]bool

	people  map[chain.ID]*Person
	devices map[chain.ID]*Device
	// everyone is in order of ID, and terms from the first owner's on.
	everyone []*Person
	terms    []*office

	invites    map[chain.ID]*Invite
	circles    map[chain.ID]*private
	exclusions []exclusion
	// seen is what an invite made now would hold.
	seen    chain.ID
	letBack map[pardon]bool
}

// Counts reports whether the act with this ID counts. Every act that had a say in the state does,
// and so does a statement that lost. So nodes that sync all that counts reach the same state.
func (s *State) Counts(act chain.ID) bool { return s.counted[act] }

// Person returns someone whose first join is known, or nil.
func (s *State) Person(id chain.ID) *Person { return s.people[id] }

// People returns everyone whose first join is known, in order of ID. The caller must not change the result.
func (s *State) People() []*Person { return s.everyone }

// Device returns the device whose tenure has this ID, or nil.
func (s *State) Device(tenure chain.ID) *Device { return s.devices[tenure] }

// Stands reports whether an act that needs no authority would count.
func (s *State) Stands(act chain.Ref) bool {
	d := s.devices[act.Tenure]
	return d != nil && d.Person.Admitted && d.Person.tree.stands(act)
}

// Authority returns the role in which an official act was made: Owner, Admin, or empty if it has none.
func (s *State) Authority(act chain.Ref, restsOn []chain.Ref) Role {
	switch o := s.officeOf(act, restsOn); {
	case o == nil:
		return ""
	case o.owner:
		return Owner
	}
	return Admin
}

// OfficeLimits is Authority for an event that is no act. Such an event has it if it is also within the limits, which are as Device.Limits gives them.
func (s *State) OfficeLimits(tenure chain.ID, restsOn []chain.Ref) (limits [][]chain.Ref, ok bool) {
	if d := s.devices[tenure]; d != nil {
		for _, o := range d.Person.offices {
			if o.tree != nil && o.basis().id() == basis(restsOn).id() && o.tree.nodes[tenure].enrolledBy != nil {
				return o.tree.limits(o.tree.nodes[tenure]), true
			}
		}
	}
	return nil, false
}

func (s *State) officeOf(act chain.Ref, on basis) *office {
	if d := s.devices[act.Tenure]; d != nil {
		for _, o := range d.Person.offices {
			if o.tree != nil && o.basis().id() == on.id() && o.tree.stands(act) {
				return o
			}
		}
	}
	return nil
}

// Heeds reports whether an act that is not linked yet deserves to be, though its device may have been cut.
// That is so for a statement, and for what a person who has left does to their tree, since either can undo the cut.
func (s *State) Heeds(act *Act) bool {
	if act.IsStatement() {
		p := s.people[act.body.(spoken).speaker()]
		return p != nil && p.Admitted && p.RecoveryKey == act.Event.Author && len(p.statements) < MaxStatements
	}
	d := s.devices[act.ref.Tenure]
	if d == nil || d.Key != act.Event.Author || !d.Enrolled() || d.Revoked() || d.Person.Removed() {
		return false
	}
	return !d.Person.Left() || shapesTree(act)
}

func shapesTree(act *Act) bool {
	switch act.body.(type) {
	case *enrolment, *revocation, *leave:
		return true
	}
	return false
}

// A Contest is a handover that lost to another with the same predecessor.
type Contest struct {
	Handover chain.ID
	From, To *Person
}

// Contests returns the handovers by owners, past or present, that do not hold.
func (s *State) Contests() (contests []Contest) {
	for act, b := range ofKind[*handover](s) {
		for i, term := range s.terms[:max(len(s.terms), 1)-1] {
			if s.offers(act, term) && s.terms[i+1].by != act {
				contests = append(contests, Contest{act.ref.ID, term.holder, s.people[b.Next]})
			}
		}
	}
	return contests
}
