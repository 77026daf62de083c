package web

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/andybalholm/brotli"

	"idrelay/node/internal/page"
)

const (
	program       = "built/member.wasm"
	serviceWorker = "offline.js"
	index         = "index.html"
)

//go:embed site
var embedded embed.FS

// The system's own table of types is often wrong about scripts.
var types = map[string]string{
	".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8",
	".json": "application/manifest+json", ".svg": "image/svg+xml", ".png": "image/png", ".wasm": "application/wasm",
}

// policy is the workers', and adds to the one in index.html what a meta element cannot say.
const policy = "default-src 'self' blob:; script-src 'self' 'wasm-unsafe-eval'; connect-src 'self' blob: ws: wss:; frame-ancestors 'none'"

// A file makes each of its forms when that is first needed. Most nodes never unpack the program.
type file struct {
	plain, gzipped func() []byte
	brotli         []byte
	tag            string
}

func newFile(name string, stored []byte) *file {
	f := &file{plain: func() []byte { return stored }, tag: fmt.Sprintf("%.12x", sha256.Sum256(stored))}
	if name == program {
		f.brotli, f.plain = stored, sync.OnceValue(func() []byte {
			plain, _ := io.ReadAll(brotli.NewReader(bytes.NewReader(stored))) // a test reads it
			return plain
		})
	}
	f.gzipped = sync.OnceValue(func() []byte {
		var packed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
		_, _ = w.Write(f.plain())
		_ = w.Close()
		return packed.Bytes()
	})
	return f
}

// site is the console's files with this package's over them.
var site = sync.OnceValue(func() map[string]*file {
	own, _ := fs.Sub(embedded, "site")
	files := map[string]*file{}
	for _, tree := range []fs.FS{page.Files(), own} {
		_ = fs.WalkDir(tree, ".", func(name string, _ fs.DirEntry, _ error) error {
			if stored, err := fs.ReadFile(tree, name); err == nil { // or it is a folder
				name = strings.TrimSuffix(name, ".br")
				files[name] = newFile(name, stored)
			}
			return nil
		})
	}
	names, version := slices.Sorted(maps.Keys(files)), sha256.New()
	for _, name := range names {
		_, _ = fmt.Fprintln(version, name, files[name].tag)
	}
	kept, _ := json.Marshal(slices.DeleteFunc(names, func(name string) bool { return name == serviceWorker || name == index }))
	files[serviceWorker] = newFile(serviceWorker, fmt.Appendf(nil, "const version = \"%.12x\";\nconst files = %s;\n\n%s", version.Sum(nil), kept, files[serviceWorker].plain()))
	return files
})

func serveFile(w http.ResponseWriter, r *http.Request, name string) {
	name = cmp.Or(name, index)
	f := site()[name]
	if f == nil || r.Method != http.MethodGet && r.Method != http.MethodHead {
		http.NotFound(w, r)
		return
	}
	encoding, content := f.formFor(r.Header.Get("Accept-Encoding"))
	for header, value := range map[string]string{
		"Content-Type": types[path.Ext(name)], "Content-Encoding": encoding, "Vary": "Accept-Encoding",
		"ETag": `"` + f.tag + encoding + `"`, "Cache-Control": "no-cache",
		"Content-Security-Policy": policy, "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff",
	} {
		if value != "" {
			w.Header().Set(header, value)
		}
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(10 * time.Minute))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

func (f *file) formFor(accepted string) (encoding string, content []byte) {
	if f.brotli != nil && strings.Contains(accepted, "br") {
		return "br", f.brotli
	} else if strings.Contains(accepted, "gzip") {
		return "gzip", f.gzipped()
	}
	return "", f.plain()
}
