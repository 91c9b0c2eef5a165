package task

import (
	"regexp"
	"sync"
)

// LazyPattern compiles a regular expression on first use, so that the program starts without that cost.
func LazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
