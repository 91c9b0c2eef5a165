// Package cvss scores CVSS vectors.
package cvss

import (
	"strings"

	cvss20 "github.com/pandatix/go-cvss/20"
	cvss30 "github.com/pandatix/go-cvss/30"
	cvss31 "github.com/pandatix/go-cvss/31"
	cvss40 "github.com/pandatix/go-cvss/40"
)

// Score returns the base score of a version 2, 3.0 or 3.1 vector, or the one score that
// version 4 defines, and whether the vector is valid.
func Score(vector string) (float64, bool) {
	switch prefix, _, _ := strings.Cut(vector, "/"); prefix {
	case "CVSS:4.0":
		return score(vector, cvss40.ParseVector, (*cvss40.CVSS40).Score)
	case "CVSS:3.1":
		return score(vector, cvss31.ParseVector, (*cvss31.CVSS31).BaseScore)
	case "CVSS:3.0":
		return score(vector, cvss30.ParseVector, (*cvss30.CVSS30).BaseScore)
	default:
		return score(strings.TrimPrefix(vector, "CVSS:2.0/"), cvss20.ParseVector, (*cvss20.CVSS20).BaseScore)
	}
}

func score[V any](vector string, parse func(string) (V, error), of func(V) float64) (float64, bool) {
	parsed, err := parse(vector)
	if err != nil {
		return 0, false
	}
	return of(parsed), true
}
