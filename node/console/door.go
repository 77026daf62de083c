package console

import (
	"crypto/rand"
	"crypto/subtle"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"idrelay/node/control/api"
	"idrelay/node/internal/ops"
	"idrelay/node/internal/signedin"
)

// A door lets in whoever has the URL's secret, and the browsers that once had it.
// Their tokens are in no cookie, which every other port of the host would get too.
type door struct {
	secret   atomic.Pointer[string]
	browsers signedin.Register
}

func newDoor(home string) *door {
	d := &door{browsers: signedin.In(home)}
	d.renew()
	return d
}

func (d *door) renew() { d.secret.Store(new(strings.ToLower(rand.Text()))) }

func (d *door) isSecret(text string) bool {
	return subtle.ConstantTimeCompare([]byte(text), []byte(*d.secret.Load())) == 1
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func (d *door) knows(r *http.Request) bool { return d.browsers.Has(signedin.IDOf(bearer(r))) }

// signIn answers with the browser's token: the one that it has, if that is still good.
func (d *door) signIn(w http.ResponseWriter, r *http.Request) {
	token, err := bearer(r), error(nil)
	if !d.knows(r) {
		token, err = d.browsers.Add(r.URL.Query().Get("name"))
	}
	if err != nil {
		http.Error(w, "The node cannot remember this browser: "+err.Error(), http.StatusInternalServerError)
		return
	}
	_, _ = io.WriteString(w, token)
}

// signOut renews the secret too, since the browser's history may have it.
func (d *door) signOut(_ *ops.Call, r struct{ ID string }) (api.None, error) {
	d.renew()
	return api.None{}, d.browsers.Remove(r.ID)
}
