package console

import (
	"crypto/rand"
	"mime"
	"net/http"
	"strconv"

	lru "github.com/hashicorp/golang-lru/v2"

	"idrelay/node/internal/page"
)

const (
	fileFolder = "file"
	maxLinks   = 256
)

// files holds links that each work once. Browsers record a file's address beside the file, so a link must hold no other secret.
type files struct {
	links *lru.Cache[string, page.Download]
}

func newFiles() *files {
	links, _ := lru.New[string, page.Download](maxLinks)
	return &files{links}
}

func (f *files) offer(d page.Download) (string, error) {
	token := rand.Text()
	f.links.Add(token, d)
	return "/" + fileFolder + "/" + token, nil
}

func (f *files) serve(w http.ResponseWriter, r *http.Request, token string) {
	d, ok := f.links.Peek(token)
	if !ok || r.Method != http.MethodGet || !f.links.Remove(token) {
		http.Error(w, "A download link works once. Get the file from the console again.", http.StatusForbidden)
		return
	}
	w.Header().Set("Content-Security-Policy", "default-src 'none'; sandbox allow-downloads")
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": d.Name}))
	w.Header().Set("Content-Length", strconv.FormatUint(d.File.Size, 10))
	_, _ = d.Group.CopyFile(w, d.File.Blob) // the browser reports a short file as failed
}
