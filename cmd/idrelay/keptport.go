package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"idrelay/eventstore/durable"
)

// A face's port has a file of its own, since it belongs to the machine and a backup takes the settings along.
const (
	portFileVersion = 1
	maxPortFile     = 1 << 10
)

type portFile struct {
	Version int `json:"version"`
	Port    int `json:"port"`
}

// loadPort returns 0 if none is remembered. After an error, whatever has the file's name must be left alone.
func loadPort(path string) (int, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	var text []byte
	if err == nil && info.Mode().IsRegular() && info.Size() <= maxPortFile {
		text, err = os.ReadFile(path)
	}
	if err != nil {
		return 0, err
	}
	var saved portFile
	if json.Unmarshal(text, &saved) != nil || saved.Version != portFileVersion || saved.Port < 1 || saved.Port > math.MaxUint16 {
		return 0, fmt.Errorf("%s is damaged, or was not made by this version of idrelay; move it away", path)
	}
	return saved.Port, nil
}

func savePort(path string, port int) error {
	text, err := json.Marshal(portFile{portFileVersion, port})
	if err != nil {
		return err
	}
	return durable.WriteFile(path, append(text, '\n'))
}

// A keptFace takes the same port at each start, even if it was left to pick one.
type keptFace struct {
	*face
	// host is the one that was given, or this machine's name for all interfaces.
	host string
	// file is set if the port is to be remembered there. remembered is the one that was, and unreadable why that is unknown.
	file       string
	remembered int
	unreadable error
}

// openKeptFace tries, for port 0, the one that a home remembers, if it is given a home. It changes nothing there.
func openKeptFace(ctx context.Context, flag, address, home string) (f keptFace, err error) {
	host, port, malformed := net.SplitHostPort(address)
	if malformed == nil && strings.Trim(port, "0") == "" && home != "" {
		f.file = filepath.Join(home, flag+"-port.json")
		f.remembered, f.unreadable = loadPort(f.file)
	}
	if f.remembered != 0 {
		f.face, _ = openFace(ctx, flag, net.JoinHostPort(host, strconv.Itoa(f.remembered))) // any other will do
	}
	if f.face == nil {
		if f.face, err = openFace(ctx, flag, address); f.face == nil {
			return f, err
		}
	}
	if f.host = host; host == "" || net.ParseIP(host) != nil {
		f.host, _, _ = net.SplitHostPort(f.hostPort())
	}
	return f, nil
}

// remember is for a node that has started, and so has its home to itself.
func (f keptFace) remember(logger *slog.Logger) {
	port, err := f.addr().Port, f.unreadable
	if f.file == "" || port == f.remembered {
		return
	}
	if f.remembered != 0 {
		logger.Warn("the "+f.flag+" port is busy, so it has taken another", "was", f.remembered, "port", port)
	}
	if err == nil {
		err = savePort(f.file, port)
	}
	if err != nil {
		logger.Warn("the "+f.flag+" port is not remembered", "error", err)
	}
}
