package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	// unexpanded matches a path that begins with $HOME, ${HOME}, %APPDATA% or systemd's %h.
	unexpanded = regexp.MustCompile(`^(\$\w+|\$\{\w+\}|%\w+%|%[hS])([/\\]|$)`)
	quoted     = regexp.MustCompile(`^(?:"([^"]*)"|'([^']*)'|“([^”]*)”|‘([^’]*)’)$`)
	// climbing matches a path up to its last "..".
	climbing = regexp.MustCompile(`(?s)^((?:.*/)?\.\.)(?:/|$)`)
)

// tidyPath does for a path what no shell has done, as when it comes from a service
// file. A path that exists as written stays so. Spaces at the ends are kept unless
// loose, since without them a file to be written could be another that exists.
func tidyPath(path string, loose bool) (_ string, err error) {
	if !exists(path) {
		bare := trim(path)
		if inner := quoted.FindStringSubmatch(bare); inner != nil {
			path = strings.Join(inner[1:], "")
		} else if loose || bare == "" || bare == "-" {
			path = bare
		} else if path = strings.TrimFunc(path, func(r rune) bool { return r != ' ' && stray(r) }); path != bare {
			notef("idrelay: warning: the spaces at the ends of %q count as part of the file's name\n", path)
		}
	}
	if !exists(path) {
		if path, err = expandHome(path); err != nil {
			return "", err
		}
	}
	if variable := unexpanded.FindStringSubmatch(path); variable != nil && (loose || variable[2] != "") && !exists(variable[1]) {
		return "", fmt.Errorf("nothing has expanded %s; write the path out, or put ./ before it if that is its name", variable[1])
	}
	return resolveParents(path), nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// expandHome replaces ~ or ~USER at the start of a path.
func expandHome(path string) (string, error) {
	rest, tilde := strings.CutPrefix(path, "~")
	if !tilde {
		return path, nil
	}
	name := rest
	if end := strings.IndexAny(rest, "/"+string(filepath.Separator)); end >= 0 {
		name = rest[:end]
	}
	rest = rest[len(name):]
	find := func() (*user.User, error) { return user.Lookup(name) }
	if name == "" {
		if dir, err := os.UserHomeDir(); err == nil {
			return dir + rest, nil
		}
		find = user.Current // a service may have no HOME
	}
	account, err := find()
	switch {
	case err == nil:
		return account.HomeDir + rest, nil
	case name != "" && (rest == "" || exists("~"+name)): // such as ~notes.txt
		return path, nil
	}
	return "", fmt.Errorf("cannot tell where ~%s is (%w); write the path out", name, err)
}

// resolveParents has ".." mean what it does to the system. Package filepath would
// cancel it against the name before it, which may be a link to somewhere else.
func resolveParents(path string) string {
	head := climbing.FindStringSubmatch(path)
	if head == nil {
		return path
	}
	dir := head[1]
	if here, err := os.Getwd(); err == nil && !filepath.IsAbs(dir) {
		dir = here + string(filepath.Separator) + dir
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return path
	}
	return resolved + path[len(head[1]):]
}

// explainPath names the cause where the system blames a missing file for a link that leads nowhere.
func explainPath(path string, err error) error {
	if dangling := danglingLink(path); dangling != nil && errors.Is(err, fs.ErrNotExist) {
		return dangling
	}
	return err
}

// danglingLink returns an error if the path is, or is under, a link to nothing.
func danglingLink(path string) error {
	for path = filepath.Clean(path); !exists(path) && path != filepath.Dir(path); {
		path = filepath.Dir(path)
	}
	target, notLink := os.Readlink(path)
	if _, err := os.Stat(path); notLink == nil && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is a link to %s, which does not exist; make or mount that first", path, target)
	}
	return nil
}

// followLinks returns the file that writing to a path would write to, even if it is yet to be made.
func followLinks(path string) (string, error) {
	for range 40 {
		dir, name := filepath.Split(path)
		resolved, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return "", explainPath(dir, err)
		}
		path = filepath.Join(resolved, name)
		target, err := os.Readlink(path)
		if err != nil {
			return path, nil //nolint:nilerr // it is no link
		}
		if path = target; !filepath.IsAbs(target) {
			path = resolved + string(filepath.Separator) + target
		}
	}
	return "", errors.New("too many levels of symbolic links")
}
