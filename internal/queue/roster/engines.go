package roster

import (
	"slices"

	"vaglio/internal/scanner/engine"
)

// Engines returns the names of the engines that any of the workers knows, built-in ones and presets included.
func Engines(workers []Worker) ([]string, error) {
	table, err := engine.LoadTable("")
	names := table.Names()
	for _, worker := range workers {
		for _, name := range worker.Scanner.Known {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names, err
}

// DefaultEngines returns the engines for a new project: those that are ready on all of the workers,
// since any of them may take a scan. One that is still being tested counts as ready.
func DefaultEngines(workers []Worker) []string {
	names := engine.Table{}.Names()
	for _, worker := range workers {
		for _, name := range worker.Scanner.Known {
			if status := LeastReady(workers, name); (status.Ready || status.Testing) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// LeastReady returns the engine's status on the worker where it is worst. A worker whose scanner does not answer has no say.
func LeastReady(workers []Worker, name string) engine.Status {
	worst, answered := engine.Status{Name: name, Problem: "No running worker has reported on it."}, false
	for _, worker := range workers {
		reported := worker.Scanner.Engines
		if len(reported) == 0 {
			continue
		}
		i := slices.IndexFunc(reported, func(status engine.Status) bool { return status.Name == name })
		if i < 0 {
			return engine.Status{Name: name, Problem: "A worker's scanner knows no engine of that name."}
		}
		if status := reported[i]; !status.Ready && !status.Testing {
			return status
		} else if status.Testing || !answered {
			worst, answered = status, true
		}
	}
	return worst
}

// Failed returns the status of each engine that failed its test, once for each worker where it did.
func Failed(workers []Worker) []engine.Status {
	var failed []engine.Status
	for _, worker := range workers {
		for _, status := range worker.Scanner.Engines {
			if status.Failed() {
				failed = append(failed, status)
			}
		}
	}
	return failed
}
