// Package apitype holds what the API sends and receives, for the server and its client alike.
package apitype

import "cmp"

// The number of items on a page.
const (
	DefaultLimit = 50
	MaxLimit     = 1000
)

// PageSize brings a requested limit within those bounds.
func PageSize(limit int) int32 { return int32(min(max(cmp.Or(limit, DefaultLimit), 1), MaxLimit)) }

// The media types of exports. CycloneDX is that of SBOMs too.
const (
	JSONL     = "application/jsonl"
	SARIF     = "application/sarif+json"
	CycloneDX = "application/vnd.cyclonedx+json"
)
