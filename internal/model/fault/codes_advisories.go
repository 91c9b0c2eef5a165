package fault

// Advisory updates.
var (
	AdvisoryUnreachable = declare("advisory_unreachable", KindUnavailable)
	AdvisoryRefused     = declare("advisory_refused", KindConflict)
	AdvisoryTooLarge    = declare("advisory_too_large", KindTooLarge)
	AdvisoryRegression  = declare("advisory_regression", KindConflict)
	Offline             = declare("offline", KindConflict)
	NothingToRollBack   = declare("nothing_to_roll_back", KindConflict)
)
