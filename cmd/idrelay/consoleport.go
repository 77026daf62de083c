package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"idrelay/eventstore/durable"
)

// The console's port has a file of its own, since it belongs to the machine and a backup takes the settings along.
const (
	consolePortName    = "console-port.json"
	consolePortVersion = 1
	maxConsolePortSize = 1 << 10
)

type consolePortFile struct {
	Version int `json:"version"`
	Port    int `json:"port"`
}

// loadConsolePort returns 0 if a home remembers none. After an error, whatever has the file's name must be left alone.
func loadConsolePort(home string) (int, error) {
	path := filepath.Join(home, consolePortName)
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	var text []byte
	if err == nil && info.Mode().IsRegular() && info.Size() <= maxConsolePortSize {
		text, err = os.ReadFile(path)
	}
	if err != nil {
		return 0, err
	}
	var saved consolePortFile
	if json.Unmarshal(text, &saved) != nil || saved.Version != consolePortVersion || saved.Port < 1 || saved.Port > math.MaxUint16 {
		return 0, fmt.Errorf("%s is damaged, or was not made by this version of idrelay; move it away", path)
	}
	return saved.Port, nil
}

func saveConsolePort(home string, port int) error {
	text, err := json.Marshal(consolePortFile{consolePortVersion, port})
	if err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(home, consolePortName), append(text, '\n'))
}
