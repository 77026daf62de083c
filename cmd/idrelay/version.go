package main

import (
	"context"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"idrelay/chain"
	"idrelay/eventstore"
)

// release is the version of this source tree. Release archives are named by it.
const release = "1.1.0"

type versionInfo struct {
	Version     string `json:"version"`
	Commit      string `json:"commit,omitempty"`
	Protocol    int    `json:"protocol"`
	StoreFormat int    `json:"store_format"`
	Go          string `json:"go"`
	Platform    string `json:"platform"`
}

func version() versionInfo {
	v := versionInfo{
		Version: release, Protocol: chain.Version, StoreFormat: eventstore.FormatVersion,
		Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				v.Commit = setting.Value
			} else if setting.Key == "vcs.modified" && setting.Value == "true" {
				v.Commit += "+modified"
			}
		}
	}
	return v
}

func (c *cli) versionCommand() *cobra.Command {
	return c.command("version", "Show the version", func(context.Context, []string) error {
		return showValue(c, version(), func(v versionInfo) {
			c.printf("idrelay %s (protocol %d, store format %d, %s, %s)\n", v.Version, v.Protocol, v.StoreFormat, v.Go, v.Platform)
			if v.Commit != "" {
				c.printf("commit %s\n", v.Commit)
			}
		})
	})
}

// shortVersion is as Quickring advises: the release, and the start of the commit if that is known.
func shortVersion() string {
	commit := strings.TrimPrefix(version().Commit, "+modified")
	return strings.TrimSuffix(release+"+"+commit[:min(len(commit), 7)], "+")
}
