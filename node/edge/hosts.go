package edge

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/fxamacker/cbor/v2"
	"google.golang.org/protobuf/proto"

	"idrelay/chain"
	"idrelay/node"
	qr "idrelay/node/edge/internal/quickring"
	"idrelay/node/internal/names"
)

const (
	presenceService = names.EdgePresence

	hostBeat    = 5 * time.Second
	hostSilence = 30 * time.Second
	hostRedial  = 250 * time.Millisecond

	sightingsPerReport = 256
	maxReport          = 512 << 10
	maxSightings       = maxConnections
)

// A report tells another host of the accounts that both serve which devices are
// connected here. A stream begins with all of them; an empty report is a heartbeat.
type report struct {
	ClockMs   int64      `cbor:"1,keyasint"`
	Sightings []sighting `cbor:"2,keyasint,omitempty"`
	// Whole says that every device has now been told of on this stream.
	Whole bool `cbor:"3,keyasint,omitempty"`
}

type sighting struct {
	Device     string `cbor:"1,keyasint"` // account/device
	Online     bool   `cbor:"2,keyasint,omitempty"`
	LastSeenMs int64  `cbor:"3,keyasint,omitempty"`
	Info       []byte `cbor:"4,keyasint,omitempty"`
}

// A teller reports to one other host.
type teller struct {
	host   node.MemberID
	wake   chan struct{}
	untold map[*deviceState]struct{}
	told   map[*deviceState]struct{}
}

func (s *service) tellHostsLocked(d *deviceState) {
	account := s.account(d.account)
	if account == nil || s.ctx.Err() != nil || d.connections == 0 && d.lastSeenMs == 0 {
		return
	}
	for _, host := range account.Hosts() {
		if host == s.self {
			continue
		}
		t := s.tellers[host]
		if t == nil {
			t = &teller{host: host, wake: make(chan struct{}, 1), untold: map[*deviceState]struct{}{}, told: map[*deviceState]struct{}{}}
			s.tellers[host] = t
			s.tasks.Go(func() { s.keepTelling(t) })
		}
		t.untold[d] = struct{}{}
		signal(t.wake)
	}
}

func (s *service) keepTelling(t *teller) {
	for wait := hostRedial; s.ctx.Err() == nil; wait = min(2*wait, hostBeat) {
		changed, began := s.group.Changed(), time.Now()
		if s.tell(t); time.Since(began) > hostBeat {
			wait = hostRedial
		}
		select {
		case <-time.After(wait):
		case <-changed:
		case <-s.ctx.Done():
		}
	}
}

// tell reports on one stream until it fails.
func (s *service) tell(t *teller) {
	// The stream outlives the service by a moment, to say that its devices have gone.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(s.ctx, func() { time.AfterFunc(hostRedial, cancel) })()
	stream, err := s.group.Dial(ctx, t.host, presenceService)
	if err != nil {
		return
	}
	defer func() { _ = stream.Close() }()
	stream.SetIdleTimeout(2 * hostBeat)
	s.mu.Lock()
	for d := range t.told {
		t.untold[d] = struct{}{}
	}
	s.mu.Unlock()
	for last := false; !last; {
		stopping := s.ctx.Err() != nil
		r := s.nextReport(t)
		// Each is acknowledged, so a host that has no edge, or has gone, is noticed at once.
		if err = stream.Send(chain.Encode(r)); err == nil {
			_, err = stream.Receive(0)
		}
		if last = err != nil || stopping && r.Whole; !last && r.Whole {
			select {
			case <-t.wake:
			case <-time.After(hostBeat):
			case <-s.ctx.Done():
			}
		}
	}
}

func (s *service) nextReport(t *teller) report {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := report{ClockMs: s.hub.options.Now().UnixMilli()}
	for d := range t.untold {
		if len(r.Sightings) == sightingsPerReport {
			return r
		}
		if delete(t.untold, d); !s.account(d.account).HostedBy(t.host) {
			continue
		}
		t.told[d] = struct{}{}
		info, _ := proto.Marshal(d.info) // its strings are valid
		r.Sightings = append(r.Sightings, sighting{d.key(), d.connections > 0, d.lastSeenMs, info})
	}
	r.Whole = true
	return r
}

// A hostReport is what another host has said. It counts only for accounts that it hosts.
type hostReport struct {
	devices map[string]remoteDevice
	stream  int // counts its streams, so that only the latest is believed
	heardMs int64
	ahead   time.Duration // of this edge's clock
	silence *time.Timer
}

type remoteDevice struct {
	online     bool
	lastSeenMs int64
	info       *qr.ClientInfo
	stream     int
}

func (s *service) aheadLocked(host node.MemberID) time.Duration {
	if report := s.hosts[host]; report != nil {
		return max(report.ahead, 0)
	}
	return 0
}

func (s *service) hearHost(stream node.Stream) {
	stream.SetIdleTimeout(hostSilence)
	s.mu.Lock()
	from := s.hosts[stream.Peer()]
	if from == nil {
		from = &hostReport{devices: map[string]remoteDevice{}}
		from.silence = time.AfterFunc(hostSilence, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.forgetLocked(from, from.stream+1)
		})
		s.hosts[stream.Peer()] = from
	}
	from.stream++
	serial := from.stream
	s.mu.Unlock()
	for whole := false; ; {
		var r report
		message, err := stream.Receive(maxReport)
		if errors.Join(err, cbor.Unmarshal(message, &r)) != nil || !s.takeReport(from, serial, r, r.Whole && !whole) || stream.Send(nil) != nil {
			return
		}
		whole = whole || r.Whole
	}
}

func (s *service) takeReport(from *hostReport, serial int, r report, firstWhole bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if from.stream != serial || s.ctx.Err() != nil {
		return false
	}
	from.heardMs = s.hub.options.Now().UnixMilli()
	from.ahead = min(time.Duration(r.ClockMs-from.heardMs)*time.Millisecond, 24*time.Hour)
	from.silence.Reset(hostSilence)
	for _, seen := range r.Sightings {
		if _, known := from.devices[seen.Device]; len(seen.Device) <= maxInfoField && (known || len(from.devices) < maxSightings) {
			lastSeen := min(seen.LastSeenMs-(r.ClockMs-from.heardMs), from.heardMs)
			from.devices[seen.Device] = remoteDevice{seen.Online, lastSeen, parseInfo(seen.Info), serial}
			s.reportedLocked(seen.Device)
		}
	}
	if firstWhole {
		s.forgetLocked(from, serial)
	}
	return true
}

// forgetLocked takes offline the devices that a host last told of on a stream before this one.
func (s *service) forgetLocked(from *hostReport, serial int) {
	for key, d := range from.devices {
		if d.online && d.stream < serial {
			d.online, d.lastSeenMs = false, from.heardMs
			from.devices[key] = d
			s.reportedLocked(key)
		}
	}
}

func (s *service) reportedLocked(key string) {
	if account, device, _ := strings.Cut(key, "/"); s.accounts[account] != nil && s.account(account).Device(device) != nil {
		s.refreshLocked(s.deviceLocked(account, device))
	}
}
