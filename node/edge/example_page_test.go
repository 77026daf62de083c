package edge_test

import (
	"encoding/base64"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"idrelay/node"
	"idrelay/node/edge"
	"idrelay/node/internal/browser"
)

func TestMain(m *testing.M) { browser.Main(m) }

func TestTheExamplePagePairsADeviceAndSealsAMessageForIt(t *testing.T) {
	profile := browser.Open(t)
	n := must(node.Open(node.Config{Home: t.TempDir(), NoListen: true}))
	t.Cleanup(func() { _ = n.Close() })
	server := httptest.NewUnstartedServer(nil)
	url := "ws://" + server.Listener.Addr().String() + "/v1"
	hub := must(edge.New(n, edge.Options{URL: url}))
	server.Config.Handler = hub
	server.Start()
	t.Cleanup(func() { hub.Close(); server.Close() })
	admin := edge.Admin{Node: n}
	made := must(admin.CreateAccount(t.Context(), "shop", nil))

	page := "file://" + must(filepath.Abs("../../docs/edge-client.html"))
	first := profile.Tab(page)
	first.Until(`document.forms.compose.onsubmit`)
	for name, value := range map[string]string{"url": url, "device": made.Device, "token": made.Token + " ", "seed": base64.StdEncoding.EncodeToString(made.Seed)} {
		first.Fill("#login [name="+name+"]", "", browser.Control("a")+value)
	}
	first.Click("button", "Connect")
	first.Click("button", "Pair a device")
	first.Sees("#pair input", "quickring://")
	code := first.Eval(`document.forms.pair.code.value`)

	second := profile.Tab(page)
	second.Until(`document.forms.compose.onsubmit`)
	second.Fill("#join input", "", code+"\r")
	second.Sees("#state", "if that shows")
	_, fingerprint, _ := strings.Cut(second.Eval(`state.textContent`), "shows ")
	first.Sees("#state", fingerprint)
	first.Click("button", "Approve")
	second.Sees("#state", "Connected")

	for _, turn := range []struct {
		from, to *browser.Tab
		text     string
	}{{first, second, "the safe opens with 4711 <b>"}, {second, first, "the safe is open"}} {
		turn.from.Fill("#compose input", "", turn.text)
		turn.from.Click("button", "Seal")
		turn.to.Sees("li", "Sealed: "+turn.text)
	}
	second.Fill("#compose input", "", "for all to see\r")
	first.Sees("li", "for all to see")
	first.Audit()

	var history strings.Builder
	must(must(n.Group("")).Export(t.Context(), &history))
	if strings.Contains(history.String(), "the safe") || !strings.Contains(history.String(), "for all to see") {
		t.Error("the hub's history must have the post in the clear, and not what was sealed")
	}
	must(admin.Revoke(t.Context(), "shop", "browser"))
	second.Sees("#state", "revoked")
}
