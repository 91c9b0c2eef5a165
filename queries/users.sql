-- Changes of accounts and rights are rare, so one lock serialises them all.
-- name: UsersLock :exec
SELECT pg_advisory_xact_lock(hashtext('vaglio users'));

-- A taken name returns no row and leaves the transaction usable.
-- name: UserCreate :one
INSERT INTO users (name, password_hash, issuer, subject) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING *;

-- name: UserByID :one
SELECT * FROM users WHERE id = $1;

-- name: UserByName :one
SELECT * FROM users WHERE lower(name COLLATE "C") = lower(sqlc.arg(name)::text COLLATE "C");

-- name: UserByIdentity :one
SELECT * FROM users WHERE issuer = @issuer::text AND subject = @subject::text;

-- name: Users :many
SELECT * FROM users ORDER BY lower(name COLLATE "C");

-- name: UserForSession :one
SELECT name, (admin OR provider_admin)::boolean AS admin, provider_every_role,
    ARRAY(SELECT project_id FROM members WHERE user_id = users.id ORDER BY project_id, role)::bigint[] AS project_ids,
    ARRAY(SELECT role FROM members WHERE user_id = users.id ORDER BY project_id, role)::text[] AS roles
FROM users WHERE id = $1 AND session_epoch = $2 AND NOT disabled;

-- name: UsersHaveAdmin :one
SELECT EXISTS (SELECT FROM users WHERE (admin OR provider_admin) AND NOT disabled);

-- name: UserHasGrantByHand :one
SELECT (admin OR EXISTS (SELECT FROM members WHERE user_id = users.id AND NOT from_provider))::boolean FROM users WHERE id = $1;

-- name: UserSetAdmin :one
UPDATE users SET admin = $2 WHERE id = $1 RETURNING *;

-- name: UserSetDisabled :one
UPDATE users SET disabled = $2, session_epoch = session_epoch + 1 WHERE id = $1 RETURNING *;

-- name: UserSetPassword :one
UPDATE users SET password_hash = @password_hash::text, session_epoch = session_epoch + 1
WHERE id = @id AND session_epoch = @session_epoch RETURNING *;

-- name: UserSetProviderRights :exec
UPDATE users SET provider_admin = $2, provider_every_role = $3 WHERE id = $1;

-- name: UserEndSessions :exec
UPDATE users SET session_epoch = session_epoch + 1 WHERE id = $1;

-- name: UserSignedIn :execrows
UPDATE users SET signed_in_at = now() WHERE id = $1 AND session_epoch = $2 AND NOT disabled;
