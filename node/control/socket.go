package control

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
)

// maxSocketPath is what fits in a socket address on every platform.
const maxSocketPath = 100

// listen makes the socket at path or, if that is too long for a socket, in a
// private temporary directory with a link at path.
func listen(path string) (_ net.Listener, cleanUp func(), err error) {
	actual, cleanUp := path, func() { _ = os.Remove(path) }
	if len(path) > maxSocketPath {
		if actual, err = shortPath(); err != nil {
			return nil, nil, err
		}
		cleanUp = func() { _, _ = os.Remove(path), os.RemoveAll(filepath.Dir(actual)) }
		if err := os.Symlink(actual, path); err != nil {
			cleanUp()
			return nil, nil, err
		}
	}
	listener, err := net.Listen("unix", actual)
	if err == nil {
		err = os.Chmod(actual, 0o600)
	}
	if err != nil {
		cleanUp()
		return nil, nil, err
	}
	return listener, cleanUp, nil
}

// connect dials the socket at path, which may be longer than the one that the node knows it by.
func connect(ctx context.Context, path string) (net.Conn, error) {
	path, err := filepath.Abs(path) // a leading @ would mean a socket that is no file
	if err != nil {
		return nil, err
	}
	if target, err := os.Readlink(path); err == nil {
		path = target
	}
	if len(path) > maxSocketPath {
		if _, err := os.Lstat(path); err != nil {
			return nil, err
		}
		link, err := shortPath()
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.RemoveAll(filepath.Dir(link)) }()
		if err := os.Symlink(path, link); err != nil {
			return nil, err
		}
		path = link
	}
	return new(net.Dialer).DialContext(ctx, "unix", path)
}

// shortPath returns a name that fits in a socket address, in a new private directory.
func shortPath() (string, error) {
	const room = len("/idrelay4294967295/s")
	parent, err := filepath.Abs(os.TempDir())
	if err != nil || len(parent)+room > maxSocketPath {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, "idrelay")
	if err != nil {
		return "", fmt.Errorf("the home's path is too long for a socket, and no temporary directory can stand in: %w; set TMPDIR, or choose a shorter [Config.Home]", err)
	}
	return filepath.Join(dir, "s"), nil
}
