package fault

// The Advisor. A job is tried again after those of the unavailable kind.
var (
	AdvisorOff           = declare("advisor_off", KindConflict)
	AdvisorFixed         = declare("advisor_fixed", KindConflict)
	AdvisorChanged       = declare("advisor_changed", KindConflict)
	AdvisorKeyLost       = declare("advisor_key_lost", KindConflict)
	AdvisorRefused       = declare("advisor_refused", KindInvalid)
	AdvisorReplyTooLarge = declare("advisor_reply_too_large", KindInvalid)
	AdvisorReplyInvalid  = declare("advisor_reply_invalid", KindUnavailable)
	AdvisorUnreachable   = declare("advisor_unreachable", KindUnavailable)
	AdvisorTimeout       = declare("advisor_timeout", KindUnavailable)
	AdvisorRateLimited   = declare("advisor_rate_limited", KindUnavailable)
	SelectionTooLarge    = declare("selection_too_large", KindTooLarge)
)
