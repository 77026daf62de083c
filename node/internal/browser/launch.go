package browser

import (
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

//go:embed firefox.js
var preferences string

// Either program picks its own port, and says which.
var listening = regexp.MustCompile(`(?:BiDi listening on ws://127\.0\.0\.1:|started successfully on port )(\d+)\D`)

// chromedriver picks a port that is free for IPv6, and ends if another program has it for IPv4.
var errPortTaken = errors.New("port not available")

// The sweeper's input closes however the tests end, even by a panic or a kill.
// A dying browser may write once more, hence the second try.
const sweeper = `read _; kill -s KILL -- "-$1"; rm -rf "$2" || { sleep 1; rm -rf "$2"; }`

// find returns the program that speaks BiDi for a browser.
func find(name string) (string, error) {
	switch name {
	case "chromium":
		return exec.LookPath("chromedriver")
	case "firefox":
		if path, err := exec.LookPath("firefox-esr"); err == nil {
			return path, nil
		}
		return exec.LookPath("firefox")
	}
	return "", fmt.Errorf("-browser is chromium or firefox, not %q", name)
}

// start runs a browser with all its files in one temporary directory. Call stop, if not nil, even after an error.
func start(program string) (s *session, stop func(), err error) {
	for tries := 1; ; tries++ {
		if s, stop, err = launch(program); !errors.Is(err, errPortTaken) || tries == 20 {
			return s, stop, err
		}
		stop()
	}
}

func launch(program string) (s *session, stop func(), err error) {
	dir, err := os.MkdirTemp("", "browser")
	if err != nil {
		return nil, nil, err
	}
	// A closed port could become another test's server, so this one is held, and hangs up.
	proxy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	kill := func() {}
	stop = func() {
		kill()
		if s != nil {
			s.close()
		}
		proxy.Close()
		_ = os.RemoveAll(dir)
	}

	capabilities := object{"acceptInsecureCerts": true, "webSocketUrl": true, "unhandledPromptBehavior": object{"default": "accept", "beforeUnload": "accept"}}
	cmd := exec.Command(program, "--port=0")
	if Name() == "firefox" {
		cmd = exec.Command(program, "--headless", "--no-remote", "--profile", dir, "--remote-debugging-port=0")
		pointer := "6" // fine, and can hover
		if *phone {
			pointer = "1" // coarse
		}
		blanks := strings.NewReplacer("PROXY_PORT", strings.TrimPrefix(proxy.URL, "http://127.0.0.1:"), "POINTER", pointer)
		err = os.WriteFile(filepath.Join(dir, "user.js"), []byte(blanks.Replace(preferences)), 0o600)
	} else {
		capabilities["goog:chromeOptions"] = object{"args": chromiumFlags(dir, proxy.URL)}
	}
	log, logErr := os.Create(filepath.Join(dir, "log"))
	if err = errors.Join(err, logErr); err != nil {
		return nil, stop, err
	}
	defer func() { _ = log.Close() }()
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Env = append(os.Environ(), "HOME="+dir, "TMPDIR="+dir, "XDG_CONFIG_HOME="+dir, "XDG_CACHE_HOME="+dir, "MOZ_CRASHREPORTER_DISABLE=1")
	if kill, err = spawn(cmd, dir); err != nil {
		return nil, stop, err
	}

	var output []byte
	taken := func() bool { return strings.Contains(string(output), errPortTaken.Error()) }
	if !poll(func() bool { output, _ = os.ReadFile(log.Name()); return listening.Match(output) || taken() }) {
		return nil, stop, fmt.Errorf("it named no port:\n%s", output)
	} else if !listening.Match(output) {
		return nil, stop, errPortTaken
	}
	s, err = connect(fmt.Sprintf("ws://127.0.0.1:%s/session", listening.FindSubmatch(output)[1]), capabilities)
	return s, stop, err
}

func chromiumFlags(dir, proxy string) []string {
	flags := []string{"--headless", "--user-data-dir=" + dir, "--remote-debugging-pipe", "--disable-gpu", "--no-first-run", "--disable-extensions",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic", "--disable-breakpad",
		"--proxy-server=" + proxy, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1, EXCLUDE ::1"}
	// Left alone, a headless browser tells styles that there is no pointer.
	pointer, hover := 4, 2 // fine, and can hover
	if *phone {
		pointer, hover = 2, 1 // coarse, and cannot
	}
	flags = append(flags, fmt.Sprintf("--blink-settings=primaryPointerType=%d,availablePointerTypes=%[1]d,primaryHoverType=%d,availableHoverTypes=%[2]d", pointer, hover))
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	return flags
}

// spawn starts a command, and a sweeper that ends it and its children and removes dir, at kill or when this process ends.
func spawn(cmd *exec.Cmd, dir string) (kill func(), err error) {
	cmd.SysProcAttr = ownGroup()
	if err := cmd.Start(); err != nil {
		return func() {}, err
	}
	sweep := exec.Command("sh", "-c", sweeper, "sweeper", fmt.Sprint(cmd.Process.Pid), dir)
	sweep.SysProcAttr = ownGroup() // out of Ctrl-C's reach
	input, err := sweep.StdinPipe()
	if err == nil {
		err = sweep.Start()
	}
	if err != nil {
		return func() { _ = cmd.Process.Kill(); _ = cmd.Wait() }, err
	}
	return func() { _ = input.Close(); _ = sweep.Wait(); _ = cmd.Wait() }, nil
}
