package page

import (
	"bytes"
	"errors"
	"image"
	_ "image/gif" // these four are the formats that have previews
	_ "image/jpeg"
	_ "image/png"
	"strings"
	"unicode"

	_ "golang.org/x/image/webp"

	"idrelay/node"
	"idrelay/node/internal/ops"
)

const (
	maxFileName = 120

	maxPreviewBytes = 10 << 20
	// maxPreviewPixels keeps a small file from unfolding into more than a tab can hold.
	maxPreviewPixels = 50_000_000
)

// A Download is a file that the node holds, and a safe name to save it under.
type Download struct {
	Group *node.Group
	File  node.File
	Name  string
}

// A link has a type if it leads to a raster image.
type link struct {
	Link string `json:"link"`
	Name string `json:"name"`
	Type string `json:"type,omitempty"`
}

func (p *page) offer(d Download, mediaType string) (link, error) {
	address, err := p.Offer(d)
	return link{address, d.Name, mediaType}, err
}

func (p *page) download(c *ops.Call, r struct{ Blob, Name string }) (link, error) {
	file, err := c.Group.Fetch(c, r.Blob, c.Progress)
	if err != nil {
		return link{}, err
	}
	return p.offer(Download{c.Group, file, fileName(r.Name)}, "")
}

var errNoPreview = errors.New("the file is too large for a preview, or is no PNG, JPEG, GIF or WebP image")

// preview fetches a message's file unasked, so it goes by the size first. The type comes from the bytes, never from the sender.
func (p *page) preview(c *ops.Call, r struct{ ID string }) (link, error) {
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
	return p.offer(Download{c.Group, file, "preview"}, "image/"+format)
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
