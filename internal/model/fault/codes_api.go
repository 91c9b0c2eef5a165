package fault

// The API and exports.
var (
	MethodNotAllowed = declare("method_not_allowed", KindWrongMethod)
	HostNotAllowed   = declare("host_not_allowed", KindWrongHost)
	RequestTooLarge  = declare("request_too_large", KindTooLarge)
	NotPublished     = declare("not_published", KindConflict)
)
