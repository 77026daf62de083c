package node_test

import (
	"bytes"
	"errors"
	"path/filepath"
	"sync"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"idrelay/eventstore/durable"
	"idrelay/node"
)

// onLoopback starts a node on real sockets, and outside any simulation.
func (w *world) onLoopback(name string, noListen bool) *member {
	m := &member{w: w, name: name, config: node.Config{Home: filepath.Join(w.dir, name), Name: name, Listen: []string{"127.0.0.1:0"}, NoListen: noListen}}
	m.start()
	w.Cleanup(m.stop)
	return m
}

func TestAFileCrossesABridgeOnWindows(t *testing.T) {
	w := &world{T: t, dir: t.TempDir()}
	bridge := w.onLoopback("bridge", false)
	var err error
	bridge.g, err = bridge.Create(t.Context(), "team")
	w.check(err)
	content := noise(3<<20 + 1)
	sender := w.onLoopback("sender", true).join(bridge.ticket(1))
	id := sender.sendFile(content, node.Message{})
	fetcher := w.onLoopback("fetcher", true).join(bridge.ticket(1))
	for _, err := range fetcher.g.Read(t.Context(), node.Query{Follow: true}) {
		w.check(err)
		break
	}
	fetcher.fetches(id, content)
	fetcher.verifies()
}

func TestSecretsAreOwnerOnlyOnWindows(t *testing.T) {
	w := &world{T: t, dir: t.TempDir()}
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	w.check(err)
	ownerOnly := func(names ...string) {
		t.Helper()
		for _, name := range names {
			descriptor, err := windows.GetNamedSecurityInfo(filepath.Join(w.dir, name), windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
			w.check(err)
			list, _, err := descriptor.DACL()
			if w.check(err); list == nil {
				t.Fatalf("%s is open to all", name)
			}
			for i := range uint32(list.AceCount) {
				var ace *windows.ACCESS_ALLOWED_ACE
				w.check(windows.GetAce(list, i, &ace))
				// Wine keeps only a Unix mode, and reports the system's account beside any owner.
				if sid := (*windows.SID)(unsafe.Pointer(&ace.SidStart)); !sid.Equals(user.User.Sid) && !sid.IsWellKnown(windows.WinLocalSystemSid) {
					t.Errorf("%s is open to %s", name, sid)
				}
			}
		}
	}

	m := w.onLoopback("new", true)
	ownerOnly("new", "new/key", "new/settings.json", "new/run", "new/store")

	var backup bytes.Buffer
	_, err = m.Backup(t.Context(), &backup)
	w.check(errors.Join(err, durable.WriteFile(filepath.Join(w.dir, "backup"), backup.Bytes())))
	_, err = node.Restore(t.Context(), filepath.Join(w.dir, "restored"), &backup)
	w.check(err)
	ownerOnly("backup", "restored", "restored/key", "restored/store")

	// A copy has whatever list its folder hands down.
	m.stop()
	m.copyHome("copy")
	w.onLoopback("copy", true)
	ownerOnly("copy/key", "copy/run", "copy/store")
}

// Windows does not let a file that is open be replaced, nor deleted unless whoever opened it agreed.
func TestAFileBeingReadCanBeSentAgainAndExpireOnWindows(t *testing.T) {
	simulate(t, func(w *world) {
		m, content := w.found("sender"), noise(1<<20)
		brief := node.Message{Expires: time.Now().Add(time.Second)}
		id := m.sendFile(content, brief)
		_, err := m.g.CopyFile(&meddler{meddle: sync.OnceFunc(func() {
			m.sendFile(content, brief)
			w.pass(2 * time.Second)
			if removed := m.compact().BlobsRemoved; removed != 1 {
				w.Errorf("%d files were removed", removed)
			}
		})}, id)
		w.check(err)
	})
}
