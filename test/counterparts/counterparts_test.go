//go:build engines

// Package counterparts runs the server with a real identity provider and a real proxy, all on loopback.
package counterparts

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"testing"

	"vaglio/test/harness"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// freeAddress is for a program that must know its address before it starts.
func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// command keeps all that the program writes inside home.
func command(home, program string, arguments ...string) *exec.Cmd {
	prepared := exec.Command(program, arguments...)
	prepared.Dir, prepared.Env = home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	return prepared
}

// launch runs a server until the test ends, and returns once it answers at that URL.
func launch(t *testing.T, server *exec.Cmd, url string) {
	process, err := harness.Start(server)
	check(t, err)
	t.Cleanup(process.Kill)
	answers := harness.Eventually(func() bool {
		response, err := http.Get(url)
		return err == nil && response.Body.Close() == nil
	})
	if !answers {
		t.Fatalf("%s does not answer:\n%s", url, process.Output())
	}
}

func serve(t *testing.T, arguments ...string) *harness.Server {
	server, err := harness.Serve(arguments...)
	check(t, err)
	t.Cleanup(func() { _ = server.Close() })
	check(t, server.CreateProject("shop"))
	return server
}
