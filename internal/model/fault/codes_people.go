package fault

// Accounts and sign-in.
var (
	LinkInvalid   = declare("link_invalid", KindNotFound)
	LastAdmin     = declare("last_admin", KindConflict)
	PasswordWrong = declare("password_wrong", KindInvalid)
)
