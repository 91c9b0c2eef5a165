package fault

// Webhook deliveries.
var (
	WebhookUnreachable = declare("webhook_unreachable", KindUnavailable)
	WebhookRefused     = declare("webhook_refused", KindConflict)
	WebhookLost        = declare("webhook_lost", KindConflict)
)
