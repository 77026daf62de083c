package autostart

import (
	"strconv"
	"strings"
)

// unitTemplate replaces the library's, which never starts at login, waits two minutes
// to restart, and lets systemd expand what is in an argument.
func unitTemplate(boot bool) string {
	after, lowPorts, target := "", "", "default.target"
	if boot {
		after, target = "Wants=network-online.target\nAfter=network-online.target\n", "multi-user.target"
		lowPorts = "AmbientCapabilities=CAP_NET_BIND_SERVICE\n" // a bridge serves phones on 443, whoever owns its home
	}
	return `[Unit]
Description={{Description}}
` + after + `
[Service]
ExecStart={{range Arguments}} {{.}}{{end}}
{{if UserName}}User={{UserName}}
{{end}}` + lowPorts + `Restart=on-failure
RestartSec=5
KillMode=mixed

[Install]
WantedBy=` + target + "\n"
}

// unitCommand quotes a command line. Systemd reads Go's escapes, and the colon before the program keeps it from expanding variables.
func unitCommand(program string, arguments []string) (words []string) {
	for _, word := range append([]string{":" + program}, arguments...) {
		words = append(words, strconv.Quote(strings.ReplaceAll(word, "%", "%%")))
	}
	return words
}
