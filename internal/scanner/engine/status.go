package engine

import (
	"fmt"
	"time"
)

// Status says whether an engine can run on this host.
type Status struct {
	Name    string `json:"name"`
	Title   string `json:"title"`
	Version string `json:"version,omitempty"`
	BuiltIn bool   `json:"built_in"`
	Ready   bool   `json:"ready"`
	// Canary says that the engine has a canary, which it has passed if it is ready.
	Canary bool `json:"canary,omitzero"`
	// Testing says that it is installed, and that its first test has not ended.
	Testing bool `json:"testing,omitzero"`
	// NoticedAt and TestedAt are the start and end of that wait.
	NoticedAt time.Time `json:"noticed_at,omitzero"`
	TestedAt  time.Time `json:"tested_at,omitzero"`
	// Install says how to get the engine.
	Install string `json:"install,omitempty"`
	// Problem says why it is not ready.
	Problem string `json:"problem,omitempty"`
}

// Failed reports whether the engine is installed, but did not pass its test.
func (s Status) Failed() bool { return !s.Ready && !s.TestedAt.IsZero() }

// Status lists every engine with what is known of it now. It starts no process.
func (r *Readiness) Status() []Status {
	var list []Status
	for _, engine := range builtIns {
		list = append(list, Status{Name: engine.name, Title: engine.title, Version: engine.version(), BuiltIn: true, Ready: true})
	}
	for i := range r.table.rows {
		row := &r.table.rows[i]
		status := Status{Name: row.Name, Title: row.Title, Install: row.Install, Canary: len(row.Canary) > 0}
		if program, err := locate(row); err != nil {
			status.Problem = notInstalled(err)
		} else {
			record := r.recordOf(row, program)
			status.Version, status.Problem = record.Result.Version, record.Result.Problem
			status.NoticedAt, status.TestedAt, status.Testing = record.Noticed, record.Tested, record.Tested.IsZero()
			status.Ready = !status.Testing && status.Problem == ""
		}
		list = append(list, status)
	}
	return list
}

func notInstalled(cause error) string { return fmt.Sprintf("It is not installed: %v.", cause) }
