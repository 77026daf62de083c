// Package autostart has the system's service manager run a node: systemd, launchd or that of Windows.
package autostart

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/kardianos/service"
)

// A Service is the one that runs a home's node.
type Service struct {
	Name string `json:"name"`
	// Boot says that it starts with the machine. Otherwise it starts when its user logs in.
	Boot bool `json:"boot"`
}

// For names the service of a home, which must be an absolute path. Windows has no services for one user.
func For(home string, boot bool) Service {
	hash := sha256.Sum256([]byte(home))
	return Service{Name: fmt.Sprintf("idrelay-%x", hash[:4]), Boot: boot || runtime.GOOS == "windows"}
}

// Install has this program run with the arguments, from now on. At boot it runs as user, if there is one.
func (s Service) Install(user string, arguments []string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	config := s.config()
	if config.Arguments = arguments; s.Boot {
		config.UserName = user
	}
	if runtime.GOOS == "linux" {
		config.Option["SystemdScript"], config.Arguments = unitTemplate(s.Boot), unitCommand(program, arguments)
	}
	managed, err := manage(config)
	if err != nil {
		return err
	}
	if _, err := managed.Status(); !errors.Is(err, service.ErrNotInstalled) {
		return errors.Join(ErrInstalled, err)
	}
	if err = managed.Install(); err == nil {
		err = managed.Start()
	}
	if err != nil {
		_ = managed.Uninstall() // so that the next try is not told that it is installed
	}
	return err
}

// Why Install and Uninstall refuse.
var (
	ErrInstalled    = errors.New("it is installed already")
	ErrNotInstalled = errors.New("it is not installed")
)

// Uninstall stops the node, and leaves its home alone.
func (s Service) Uninstall() error {
	managed, err := manage(s.config())
	if err != nil {
		return err
	}
	switch status, err := managed.Status(); {
	case errors.Is(err, service.ErrNotInstalled):
		return ErrNotInstalled
	case status == service.StatusRunning:
		if err := managed.Stop(); err != nil {
			return err
		}
	}
	return managed.Uninstall()
}

// Logs says where the node's log goes.
func (s Service) Logs() string {
	switch {
	case runtime.GOOS == "windows":
		return "the Event Viewer, under idrelay, which has only why it stopped"
	case runtime.GOOS == "darwin" && s.Boot:
		return "/var/log/" + s.Name + ".err.log"
	case runtime.GOOS == "darwin":
		return "~/" + s.Name + ".err.log"
	case s.Boot:
		return "`journalctl -u " + s.Name + "`"
	}
	return "`journalctl --user -u " + s.Name + "`"
}

func (s Service) config() *service.Config {
	return &service.Config{Name: s.Name, DisplayName: s.Name, Description: "idrelay node", Option: service.KeyValue{
		"UserService": !s.Boot, "RunAtLoad": true, "OnFailure": "restart", "OnFailureDelayDuration": "5s",
	}}
}

func manage(config *service.Config) (service.Service, error) {
	// The library's other managers would put the arguments in a shell script, unquoted.
	if platform := service.Platform(); !strings.HasSuffix(platform, "systemd") && runtime.GOOS != "darwin" && runtime.GOOS != "windows" {
		return nil, errors.New("this system has neither systemd nor launchd; have its own service manager start `idrelay run`")
	}
	return service.New(nil, config)
}
