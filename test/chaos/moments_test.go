package chaos

import (
	"bytes"
	"fmt"
	"regexp"
)

// moment is a message to PostgreSQL at which a fault can strike.
type moment int

const (
	midCopy           moment = iota // The first rows of a COPY of findings.
	publicationCommit               // The commit of a transaction that copied findings.
	otherCommit                     // Any other commit, which may be one of the next three too.
	alertsCommit
	deletionCommit
	replayCommit
	replayStep    // The end of any statement that takes an old scan into the history.
	migrationStep // The end of any statement of the session that migrates.
	heartbeat
	moments
)

// purpose is what a statement tells of its transaction or its session.
type purpose int

const (
	copiesFindings purpose = iota + 1
	writesAlerts
	deletes
	replays
	migrates
	renewsLease
)

var purposes = map[purpose]*regexp.Regexp{
	copiesFindings: regexp.MustCompile(`(?i)^copy "?findings\b`),
	writesAlerts:   regexp.MustCompile(`(?i)^copy "?alerts\b`),
	deletes:        regexp.MustCompile(`DELETE FROM (scans|findings|released_rows)\b`),
	replays:        regexp.MustCompile(`name: HistoryBacklogTake\b`),
	migrates:       regexp.MustCompile(`^SELECT pg_advisory_lock\(`),
	renewsLease:    regexp.MustCompile(`name: JobRenew\b`),
}

func purposeOf(statement []byte) purpose {
	for p, pattern := range purposes {
		if pattern.Match(statement) {
			return p
		}
	}
	return 0
}

// session is what a connection's messages have shown so far.
type session struct {
	// job and claim are those that the open transaction is tagged with.
	job, claim int64
	prepared   map[string]purpose
	// did holds the purposes of the open transaction's statements.
	did               map[purpose]bool
	copying, migrates bool
}

// observe follows the session, and says which moments the message is.
func (s *session) observe(message []byte) (reached []moment) {
	if s.prepared == nil {
		s.prepared, s.did = map[string]purpose{}, map[purpose]bool{}
		return nil // The first message has no type.
	}
	kind := message[0]
	first, rest, _ := bytes.Cut(message[5:], []byte{0})
	second, _, _ := bytes.Cut(rest, []byte{0})
	var current purpose
	switch kind {
	case 'P':
		s.prepared[string(first)] = purposeOf(second)
	case 'B':
		current = s.prepared[string(second)]
	case 'Q':
		current = purposeOf(first)
	}
	s.did[current], s.migrates = true, s.migrates || current == migrates

	add := func(at moment, condition bool) {
		if condition {
			reached = append(reached, at)
		}
	}
	endsStatement := kind == 'Q' || kind == 'S'
	add(heartbeat, current == renewsLease)
	add(midCopy, kind == 'd' && s.copying)
	add(replayStep, endsStatement && s.did[replays])
	add(migrationStep, endsStatement && s.migrates)
	s.copying = current == copiesFindings || s.copying && kind != 'd' && kind != 'c'
	switch {
	case kind != 'Q':
	case bytes.HasPrefix(first, []byte("BEGIN")):
		clear(s.did)
		_, _ = fmt.Sscanf(string(first), "BEGIN; SET LOCAL application_name = 'vaglio job %d claim %d'", &s.job, &s.claim)
	case bytes.HasPrefix(first, []byte("commit")):
		add(publicationCommit, s.did[copiesFindings])
		add(otherCommit, !s.did[copiesFindings])
		add(alertsCommit, s.did[writesAlerts])
		add(deletionCommit, s.did[deletes])
		add(replayCommit, s.did[replays])
		clear(s.did)
	case bytes.HasPrefix(first, []byte("rollback")):
		clear(s.did)
	}
	return reached
}
