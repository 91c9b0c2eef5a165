package external

import (
	"bufio"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"vaglio/internal/scanner/engine/task"
)

const systemPath = "/usr/local/bin:/usr/bin:/bin"

// ProgramFiles lists what the task's program needs in order to run, beyond the system's own files.
func ProgramFiles(job *task.Task) []string {
	program := resolved(job.Program)
	paths := slices.Concat(job.Row.Read, installation(program))
	if interpreter := interpreterOf(program); interpreter != "" {
		// A virtual environment's interpreter is a link to another installation, and both are needed.
		paths = slices.Concat(paths, installation(interpreter), installation(resolved(interpreter)))
	}
	return paths
}

func resolved(name string) string {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target
	}
	return name
}

// installation is a program with the libraries that were installed beside it. It is never the
// whole prefix: ~/.local, for one, holds data too.
func installation(program string) []string {
	paths, folder := []string{program}, filepath.Dir(program)
	if filepath.Base(folder) == "bin" {
		for _, part := range [...]string{"bin", "lib", "lib64", "libexec", "ssl/cacert.pem", "ssl/openssl.cnf", "pyvenv.cfg"} {
			paths = append(paths, filepath.Join(filepath.Dir(folder), part))
		}
	}
	return paths
}

func interpreterOf(script string) string {
	file, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _ := bufio.NewReader(file).ReadSlice('\n')
	command, isScript := strings.CutPrefix(string(line), "#!")
	if words := strings.Fields(command); isScript && len(words) > 0 {
		return words[0]
	}
	return ""
}

// environment adds the row's variables to the few that this process was given.
func environment(job *task.Task, fill *strings.Replacer) []string {
	folder := filepath.Dir(resolved(job.Program))
	variables := append(os.Environ(),
		"HOME="+job.Work, "PATH="+folder+":"+systemPath,
		// HOME is the scratch folder, where Python would look in vain for what `pip install --user` installed.
		"PYTHONUSERBASE="+filepath.Dir(folder), "PYTHONDONTWRITEBYTECODE=1", "PYTHONUTF8=1",
	)
	for name, value := range job.Row.Environment {
		variables = append(variables, name+"="+fill.Replace(value))
	}
	return variables
}
