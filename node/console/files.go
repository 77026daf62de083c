package console

import (
	"bytes"
	"crypto/rand"
	"errors"
	"image"
	_ "image/gif" // these four are the formats that have previews
	_ "image/jpeg"
	_ "image/png"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"unicode"

	lru "github.com/hashicorp/golang-lru/v2"
	_ "golang.org/x/image/webp"

	"idrelay/node"
	"idrelay/node/internal/ops"
)

const (
	fileFolder  = "file"
	maxFileName = 120
	maxLinks    = 256

	maxPreviewBytes = 10 << 20
	// maxPreviewPixels keeps a small file from unfolding into more than a tab can hold.
	maxPreviewPixels = 50_000_000
)

// A download is what one link gives, once. Browsers record a file's address
// beside the file, so the link must hold no other secret.
type download struct {
	group *node.Group
	file  node.File
	name  string
}

// A link has a type if it leads to a raster image.
type link struct {
	Link string `json:"link"`
	Type string `json:"type,omitempty"`
}

type files struct{ links *lru.Cache[string, download] }

func newFiles() *files {
	links, _ := lru.New[string, download](maxLinks)
	return &files{links}
}

func (f *files) offer(d download) string {
	token := rand.Text()
	f.links.Add(token, d)
	return "/" + fileFolder + "/" + token
}

func (f *files) download(c *ops.Call, r struct{ Blob, Name string }) (link, error) {
	file, err := c.Group.Fetch(c, r.Blob, c.Progress)
	if err != nil {
		return link{}, err
	}
	return link{Link: f.offer(download{c.Group, file, fileName(r.Name)})}, nil
}

var errNoPreview = errors.New("the file is too large for a preview, or is no PNG, JPEG, GIF or WebP image")

// preview fetches a message's file unasked, so it goes by the size first. The type comes from the bytes, never from the sender.
func (f *files) preview(c *ops.Call, r struct{ ID string }) (link, error) {
	e, err := c.Group.Find(r.ID)
	if err != nil || len(e.Files) == 0 || e.Files[0].Size > maxPreviewBytes {
		return link{}, errNoPreview
	}
	file, err := c.Group.Fetch(c, e.Files[0].Blob.String(), nil)
	if err != nil {
		return link{}, err
	} else if file.Size > maxPreviewBytes {
		return link{}, errNoPreview
	}
	var content bytes.Buffer
	if _, err := c.Group.CopyFile(&content, file.Blob); err != nil {
		return link{}, err
	}
	size, format, err := image.DecodeConfig(&content)
	if err != nil || int64(size.Width)*int64(size.Height) > maxPreviewPixels {
		return link{}, errNoPreview
	}
	return link{f.offer(download{c.Group, file, "preview"}), "image/" + format}, nil
}

func (f *files) serve(w http.ResponseWriter, r *http.Request, token string) {
	d, ok := f.links.Peek(token)
	if !ok || r.Method != http.MethodGet || !f.links.Remove(token) {
		http.Error(w, "A download link works once. Get the file from the console again.", http.StatusForbidden)
		return
	}
	w.Header().Set("Content-Security-Policy", "default-src 'none'; sandbox allow-downloads")
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": d.name}))
	w.Header().Set("Content-Length", strconv.FormatUint(d.file.Size, 10))
	_, _ = d.group.CopyFile(w, d.file.Blob) // the browser reports a short file as failed
}

// fileName drops from a sender's name what could make it a path, hide the file or disguise its type.
func fileName(name string) string {
	letters := []rune(strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) || strings.ContainsRune(`/\:`, r) {
			return '_'
		}
		return r
	}, name))
	if name = strings.Trim(string(letters[max(0, len(letters)-maxFileName):]), ". "); name == "" {
		return "file"
	}
	return name
}
