package backup

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

// forwardedSettings are taken from the connection string itself, because pgx's parsed form no longer has them.
var forwardedSettings = []string{"sslmode", "sslrootcert", "sslcert", "sslkey", "sslsni", "sslnegotiation", "channel_binding", "require_auth", "target_session_attrs"}

// connectionVariables returns the environment variables that tell pg_dump how to connect. Passing it the URL
// would show the password in the process list, and pg_dump refuses settings that only pgx knows.
func connectionVariables(config *pgx.ConnConfig) []string {
	hosts, ports := []string{config.Host}, []string{strconv.Itoa(int(config.Port))}
	for _, fallback := range config.Fallbacks {
		hosts, ports = append(hosts, fallback.Host), append(ports, strconv.Itoa(int(fallback.Port)))
	}
	variables := []string{
		"PGHOST=" + strings.Join(hosts, ","), "PGPORT=" + strings.Join(ports, ","), "PGDATABASE=" + config.Database,
		"PGUSER=" + config.User, "PGPASSWORD=" + config.Password,
	}
	for name, values := range writtenSettings(config.ConnString()) {
		if slices.Contains(forwardedSettings, name) {
			variables = append(variables, "PG"+strings.ToUpper(strings.ReplaceAll(name, "_", ""))+"="+values[0])
		}
	}
	return variables
}

// writtenSettings returns the settings in a connection string, which is a URL or a list of keyword=value.
func writtenSettings(connection string) url.Values {
	if strings.HasPrefix(connection, "postgres://") || strings.HasPrefix(connection, "postgresql://") {
		_, query, _ := strings.Cut(connection, "?")
		settings, _ := url.ParseQuery(query)
		return settings
	}
	settings := url.Values{}
	pair := regexp.MustCompile(`(\w+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.|\S)*))`)
	for _, match := range pair.FindAllStringSubmatch(connection, -1) {
		settings.Set(match[1], strings.NewReplacer(`\\`, `\`, `\'`, `'`).Replace(match[2]+match[3]))
	}
	return settings
}
