package fault

// The own PostgreSQL, backup and restore.
var (
	DataDirInUse    = declare("data_dir_in_use", KindConflict)
	DataDirEmpty    = declare("data_dir_empty", KindNotFound)
	PostgresMissing = declare("postgres_missing", KindUnavailable)
	PostgresVersion = declare("postgres_version", KindConflict)
	PostgresFailed  = declare("postgres_failed", KindUnavailable)
	BackupFailed    = declare("backup_failed", KindInternal)
	BackupDamaged   = declare("backup_damaged", KindInvalid)
	RestoreNotEmpty = declare("restore_not_empty", KindConflict)
	RestoreFailed   = declare("restore_failed", KindInternal)
)
