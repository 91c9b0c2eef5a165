package cluster

// role owns the cluster and is its only account.
const role = "vaglio"

// tuning goes into a new cluster's postgresql.conf, where an operator may change it.
// Durability is PostgreSQL's default: fsync, synchronous commits and full page writes.
const tuning = `
# Vaglio: bulk COPY and small commits on a modest machine.
max_connections = 200
shared_buffers = 256MB
work_mem = 16MB
maintenance_work_mem = 128MB
wal_buffers = 16MB
wal_level = minimal
max_wal_senders = 0
max_wal_size = 2GB
checkpoint_timeout = 15min
random_page_cost = 1.1
jit = off
timezone = 'UTC'
log_timezone = 'UTC'
`

// fixedSettings are given at every start and outrank the files.
var fixedSettings = []string{
	"--listen_addresses=",
	"--port=5432",
	"--unix_socket_directories=.", // The cluster's folder, however long its path.
	"--unix_socket_permissions=0700",
	// Statements, their parameters and the errors that quote them reach the client alone.
	"--log_min_messages=log",
	"--log_min_error_statement=panic",
	"--log_error_verbosity=terse",
	"--log_parameter_max_length=0",
	"--log_parameter_max_length_on_error=0",
	"--log_destination=stderr",
	"--logging_collector=off",
}
