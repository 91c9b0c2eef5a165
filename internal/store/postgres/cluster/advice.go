package cluster

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
)

// installAdvice tells someone without PostgreSQL how to get it on this system.
func installAdvice() string {
	release, _ := os.ReadFile("/etc/os-release") // Without it, the advice is general.
	return fmt.Sprintf("Install PostgreSQL with `%s`, or name its programs' folder with --postgres-bin", installCommand(runtime.GOOS, string(release)))
}

// installCommand gives a version that Vaglio accepts. Ubuntu 22.04 and RHEL 9 install an older one by default.
func installCommand(system, osRelease string) string {
	values := map[string]string{}
	for line := range strings.Lines(osRelease) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		values[key] = strings.Trim(value, `"'`)
	}
	is := func(id string) bool { return slices.Contains(strings.Fields(values["ID"]+" "+values["ID_LIKE"]), id) }
	major, _, _ := strings.Cut(values["VERSION_ID"], ".")
	switch {
	case system == "darwin":
		return "brew install postgresql@18"
	case is("alpine"):
		return "apk add postgresql postgresql-contrib"
	case is("amzn"):
		return "dnf install postgresql16-server postgresql16-contrib"
	case (is("rhel") || is("fedora")) && (major == "8" || major == "9"):
		return "dnf module enable postgresql:16 && dnf install postgresql-server postgresql-contrib"
	case is("rhel") || is("fedora"):
		return "dnf install postgresql-server postgresql-contrib"
	case slices.Contains([]string{"jammy", "bullseye"}, values["VERSION_CODENAME"]) || values["UBUNTU_CODENAME"] == "jammy":
		return "apt-get install postgresql-common && /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh && apt-get install postgresql-17"
	}
	return "apt-get install postgresql"
}
