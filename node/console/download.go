package console

import (
	"crypto/rand"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"unicode"

	"idrelay/node"
	"idrelay/node/internal/ops"
)

const (
	downloadFolder = "file"
	maxFileName    = 120
)

// A download is what one link gives, once. Browsers record a file's address
// beside the file, so the link must not hold the console's secret.
type download struct {
	group *node.Group
	file  node.File
	name  string
}

func (h *Handler) prepareDownload(c *ops.Call, r struct{ Blob, Name string }) (map[string]string, error) {
	file, err := c.Group.Fetch(c, r.Blob, c.Progress)
	if err != nil {
		return nil, err
	}
	token := rand.Text()
	h.downloads.Add(token, download{c.Group, file, fileName(r.Name)})
	return map[string]string{"link": "/" + downloadFolder + "/" + token}, nil
}

func (h *Handler) serveDownload(w http.ResponseWriter, r *http.Request, token string) {
	d, ok := h.downloads.Peek(token)
	if !ok || r.Method != http.MethodGet || !h.downloads.Remove(token) {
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
