-- name: InstanceKeyID :one
SELECT key_id FROM instance;

-- The first key wins, also when several processes start at once.
-- name: InstanceAdopt :one
INSERT INTO instance (key_id) VALUES ($1) ON CONFLICT (singleton) DO UPDATE SET key_id = instance.key_id RETURNING key_id;

-- name: InstanceReplace :exec
INSERT INTO instance (key_id) VALUES ($1) ON CONFLICT (singleton) DO UPDATE SET key_id = excluded.key_id, key_replaced_at = clock_timestamp();

-- name: InstanceKeyReplacedAt :one
SELECT key_replaced_at FROM instance;
