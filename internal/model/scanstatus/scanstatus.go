// Package scanstatus says how far a scan has got, and how it ended.
package scanstatus

// Status is a scan's status. It is neither its job's state nor its gate's outcome.
type Status string

const (
	// Pending is a scan that is accepted and that no worker has started.
	Pending Status = "pending"
	// Running is shown for a pending scan whose job has started. It is never stored.
	Running Status = "running"
	// Completed is a published scan in which every scanner covered all that it should.
	Completed Status = "completed"
	// Partial is a published scan in which something was not examined.
	Partial Status = "partial"
	// Failed is a scan that published nothing because of an error.
	Failed Status = "failed"
	// Cancelled is a scan that someone stopped. What it had already published stays.
	Cancelled Status = "cancelled"
)
