package edge

import (
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"idrelay/node"
	qr "idrelay/node/edge/internal/quickring"
	"idrelay/node/internal/accounts"
)

const (
	maxInfoField = 256
	saveSpacing  = time.Second
)

// A deviceState is what this edge knows of a device beyond its records.
type deviceState struct {
	account, id string
	connections int
	// online is what the account's clients were last told.
	online     bool
	lastSeenMs int64
	info       *qr.ClientInfo

	closed   []string // resume tokens of its last sessions
	lookBack time.Duration
	caughtUp map[string]bool
}

func (d *deviceState) key() string { return d.account + "/" + d.id }

func clamp(info *qr.ClientInfo) *qr.ClientInfo {
	if info == nil {
		return nil
	}
	short := func(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxInfoField)], "") }
	return &qr.ClientInfo{Platform: short(info.Platform), SdkName: short(info.SdkName), SdkVersion: short(info.SdkVersion), AppName: short(info.AppName)}
}

func parseInfo(encoded []byte) *qr.ClientInfo {
	info := new(qr.ClientInfo)
	if len(encoded) == 0 || proto.Unmarshal(encoded, info) != nil {
		return nil
	}
	return clamp(info)
}

func (d *deviceState) arrive(info *qr.ClientInfo) {
	if d.connections++; info != nil {
		d.info = clamp(info)
	}
}

func (d *deviceState) depart(nowMs int64) { d.connections, d.lastSeenMs = d.connections-1, nowMs }

// moved notes that the device has come from another host, whose stamps differ from these.
func (d *deviceState) moved(lookBack time.Duration) {
	d.lookBack, d.caughtUp = lookBack, map[string]bool{}
}

func (d *deviceState) takeLookBack(topic string) time.Duration {
	if d.caughtUp == nil || d.caughtUp[topic] || len(d.caughtUp) >= mostSubscriptions {
		return 0
	}
	d.caughtUp[topic] = true
	return d.lookBack
}

// deviceLocked returns a device's state, with what was last saved of it.
func (s *service) deviceLocked(account, id string) *deviceState {
	state := s.stateLocked(account)
	if state.devices[id] == nil {
		d := &deviceState{account: account, id: id}
		var saved qr.DevicePresence
		if value, _ := s.notes.Get([]byte(d.key())); proto.Unmarshal(value, &saved) == nil {
			d.lastSeenMs, d.info = saved.LastSeenMs, saved.ClientInfo
		}
		if record := s.account(account).Device(id); d.info == nil && record != nil {
			d.info = parseInfo(record.Info)
		}
		state.devices[id] = d
		s.refreshLocked(d)
	}
	return state.devices[id]
}

// changedLocked follows a device's coming or going on this edge.
func (s *service) changedLocked(d *deviceState) {
	s.refreshLocked(d)
	s.tellHostsLocked(d)
	s.saveLaterLocked(d)
}

// refreshLocked merges what all hosts say of a device, and tells its account's other devices of a change.
func (s *service) refreshLocked(d *deviceState) {
	account, online, now := s.account(d.account), d.connections > 0, s.hub.options.Now().UnixMilli()
	for host, report := range s.hosts {
		if seen, ok := report.devices[d.key()]; ok && account.HostedBy(host) {
			if seen.info != nil && (seen.online && d.connections == 0 || d.info == nil) {
				d.info = seen.info
			}
			online, d.lastSeenMs = online || seen.online, max(d.lastSeenMs, seen.lastSeenMs)
		}
	}
	if online = online && account.Device(d.id) != nil; online == d.online {
		return
	}
	d.online = online
	s.saveLaterLocked(d)
	push := &qr.DPresence{DeviceId: d.id, AccountId: d.account, State: qr.PresenceState_PRESENCE_OFFLINE, LastSeenMs: d.lastSeenMs}
	if online {
		d.lastSeenMs = now
		push.State, push.LastSeenMs, push.ClientInfo = qr.PresenceState_PRESENCE_ONLINE, now, d.info
	}
	for c := range s.accounts[d.account].clients {
		if c.device != d {
			c.send(&qr.Envelope{Body: &qr.Envelope_DPresence{DPresence: push}})
		}
	}
}

func (s *service) digestLocked(account *accounts.Account, own *deviceState) (digest []*qr.DevicePresence) {
	if account == nil {
		return nil
	}
	for _, record := range account.SortedDevices() {
		if !record.Revoked && record.ID != own.id {
			digest = append(digest, s.presenceOf(s.deviceLocked(account.ID, record.ID)))
		}
	}
	return digest
}

func (s *service) presenceOf(d *deviceState) *qr.DevicePresence {
	p := &qr.DevicePresence{DeviceId: d.id, State: qr.PresenceState_PRESENCE_OFFLINE, LastSeenMs: d.lastSeenMs, ClientInfo: d.info}
	if d.online {
		p.State, p.LastSeenMs = qr.PresenceState_PRESENCE_ONLINE, s.hub.options.Now().UnixMilli()
	}
	return p
}

func (s *service) saveLaterLocked(d *deviceState) {
	s.unsaved[d] = struct{}{}
	signal(s.saveDue)
}

// keepSaving keeps each device's last sighting on this node, so that the digest still has it after a restart.
func (s *service) keepSaving() {
	for s.ctx.Err() == nil {
		select {
		case <-s.saveDue:
		case <-s.ctx.Done():
		}
		s.save()
		select {
		case <-time.After(saveSpacing):
		case <-s.ctx.Done():
			s.save()
		}
	}
}

func (s *service) save() {
	var notes []node.Note
	s.mu.Lock()
	for d := range s.unsaved {
		value, _ := proto.Marshal(s.presenceOf(d)) // its strings are valid
		notes = append(notes, node.Note{Key: []byte(d.key()), Value: value})
	}
	clear(s.unsaved)
	s.mu.Unlock()
	for some := range slices.Chunk(notes, 256) {
		_ = s.notes.Put(some...) // a full disk is reported elsewhere, and this is only a courtesy
	}
}
