package chaos

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
)

// varying lists, by table, what two upgrades may differ in. Workers come and go, and queue a comparison of advisories when they live long enough.
// The ids of parts and events depend on rollbacks and on which project is replayed first. The digests of a change are a set.
var varying = map[string]string{
	"workers":           `SELECT ''`,
	"jobs":              `SELECT to_jsonb(jobs) FROM jobs WHERE kind <> 'watch'`,
	"goose_db_version":  `SELECT to_jsonb(version_id) FROM goose_db_version`,
	"parts":             `SELECT to_jsonb(parts) - 'id' FROM parts`,
	"part_scans":        `SELECT jsonb_build_array(to_jsonb(parts) - 'id', scan_id, whole) FROM part_scans JOIN parts ON parts.id = part_id`,
	"alert_events":      `SELECT to_jsonb(alert_events) - 'id' || to_jsonb(rank() OVER (PARTITION BY alert_id ORDER BY id)) FROM alert_events`,
	"alerts":            `SELECT to_jsonb(alerts) - 'members' FROM alerts`,
	"alert_set_changes": `SELECT to_jsonb(changes) - 'digests' || to_jsonb(ARRAY(SELECT unnest(digests) ORDER BY 1)) FROM alert_set_changes AS changes`,
}

const schema = `
SELECT format('%s.%s %s %s %s', table_name, column_name, data_type, is_nullable, column_default) FROM information_schema.columns WHERE table_schema = 'public'
UNION ALL SELECT pg_get_indexdef(indexrelid) || indisvalid FROM pg_index JOIN pg_class ON oid = indrelid WHERE relnamespace = 'public'::regnamespace
UNION ALL SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = 'public'::regnamespace
UNION ALL SELECT pg_get_triggerdef(oid) || tgenabled::text FROM pg_trigger WHERE NOT tgisinternal
UNION ALL SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = 'public'::regnamespace`

// contents returns the schema and every table, as sorted lines.
func (u upgrade) contents() map[string][]string {
	lines := func(statement string) (sorted []string) {
		rows, err := query[struct{ Line string }](u.world, `SELECT line::text FROM (`+statement+`) AS rows (line)`)
		u.must(err)
		for _, row := range rows {
			sorted = append(sorted, row.Line)
		}
		slices.Sort(sorted)
		return sorted
	}
	contents := map[string][]string{"the schema": lines(schema), "the alerts' findings": u.membersOfAlerts()}
	for _, table := range lines(`SELECT tablename FROM pg_tables WHERE schemaname = 'public'`) {
		statement, special := varying[table]
		if !special {
			statement = fmt.Sprintf(`SELECT to_jsonb(stored) FROM %s AS stored`, table)
		}
		contents[table] = lines(statement)
	}
	return contents
}

func (w *world) compareContents(want, got map[string][]string) {
	for table, lines := range want {
		if slices.Equal(lines, got[table]) {
			continue
		}
		onlyIn := func(these, others []string) []string {
			only := slices.DeleteFunc(slices.Clone(these), func(line string) bool { return slices.Contains(others, line) })
			return only[:min(len(only), 1)]
		}
		w.violate(upgradesAlike, "%s has %d rows for %d, with %s and without %s", table, len(got[table]), len(lines), onlyIn(got[table], lines), onlyIn(lines, got[table]))
	}
}

// membersOfAlerts spells out the findings of each alert, with the name of each one's part in place of its id.
func (u upgrade) membersOfAlerts() (lines []string) {
	parts, err := query[struct {
		ID   uint64
		Name string
	}](u.world, `SELECT id, concat_ws(' ', ref, target, source, scanner) FROM parts`)
	u.must(err)
	names := map[uint64]string{}
	for _, part := range parts {
		names[part.ID] = part.Name
	}
	alerts, err := query[struct {
		ID      int64
		Members []byte
	}](u.world, `SELECT id, members FROM alerts`)
	u.must(err)
	const hasKey, hasExpiry = 4, 8
	for _, a := range alerts {
		// After a version byte, each has flags, severity, state, identity, perhaps a key and an expiry, its part and its row.
		for stored := bytes.NewBuffer(a.Members[1:]); stored.Len() > 0; {
			next := func() uint64 {
				n, _ := binary.ReadUvarint(stored) // A damaged list shows as a difference.
				return n
			}
			head := stored.Next(3 + 16)
			line := fmt.Sprintf("%d %x", a.ID, head)
			if head[0]&hasKey != 0 {
				line += fmt.Sprintf(" %x", stored.Next(16))
			}
			if head[0]&hasExpiry != 0 {
				line += fmt.Sprint(" until ", next())
			}
			lines = append(lines, fmt.Sprint(line, " in ", names[next()], " ", next()))
		}
	}
	slices.Sort(lines)
	return lines
}
