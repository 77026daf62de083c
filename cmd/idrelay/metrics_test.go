package main

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func TestMetricsCountDropsAndLogsHoldNoSecrets(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	host := keep(t)(startNode(dir, "host", "--metrics", "127.0.0.1:0", "--edge", "127.0.0.1:0", "--verbose"))
	guest := keep(t)(startNode(dir, "guest", "--no-listen", "--verbose"))
	run(t, dir, "", "--home", "host", "group", "create", "team")
	invite := strings.Fields(run(t, dir, "", "--home", "host", "invite"))
	ticket := invite[len(invite)-1]
	run(t, dir, "", "--home", "guest", "join", ticket)
	run(t, dir, "", "--home", "guest", "send", "a private payload")
	token := regexp.MustCompile(`bearer_token +(\S+)`).FindStringSubmatch(run(t, dir, "", "--home", "host", "edge", "account", "create", "ann"))[1]
	client := dialEdge(t, host)
	if answer := client.hello("no-such-device", token); !strings.Contains(answer, "not valid") {
		t.Fatalf("got %q", answer)
	}

	response, err := http.Get(statusField(t, host, "metrics_url"))
	check(t, err)
	defer func() { _ = response.Body.Close() }()
	metrics, err := io.ReadAll(response.Body)
	check(t, err)
	for _, line := range []string{`idrelay_drops_total{reason="edge_auth_invalid"} 1`, `idrelay_peers{path="direct"} 1`, `idrelay_members{group="`, "go_goroutines "} {
		if !strings.Contains(string(metrics), "\n"+line) {
			t.Errorf("no %s in:\n%s", line, metrics)
		}
	}

	check(t, guest.stop(syscall.SIGTERM))
	check(t, host.stop(syscall.SIGTERM))
	logs := host.stderr.String() + guest.stderr.String()
	for _, secret := range []string{"a private payload", ticket[20:60], token[40:]} {
		if !strings.Contains(logs, `"msg":"linked"`) || strings.Contains(logs+string(metrics), secret) {
			t.Errorf("the logs are empty, or hold %q:\n%s", secret, logs)
		}
	}
}
