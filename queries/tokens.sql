-- name: TokenCreate :one
INSERT INTO tokens (digest, name, owner_id, parent_id, role, project_id, expires_at) VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING id;

-- The time of last use is written at most once a minute, and skipped if the row is locked, so that requests never wait for each other.
-- name: TokenUse :one
WITH used AS (
    UPDATE tokens SET last_used_at = now() WHERE id = (
        SELECT stale.id FROM tokens AS stale
        WHERE stale.digest = @digest
            AND (stale.last_used_at IS NULL OR stale.last_used_at < now() - interval '1 minute')
            AND (stale.expires_at IS NULL OR stale.expires_at > now())
        FOR NO KEY UPDATE SKIP LOCKED)
)
SELECT tokens.id, tokens.name, tokens.role, tokens.project_id, tokens.owner_id,
    coalesce(tokens.expires_at <= now(), false)::boolean AS expired,
    coalesce(users.name, '')::text AS owner,
    coalesce(users.admin OR users.provider_admin, false)::boolean AS admin,
    coalesce(users.provider_every_role, '')::text AS provider_every_role,
    ARRAY(SELECT m.project_id FROM members AS m WHERE m.user_id = users.id ORDER BY m.project_id, m.role)::bigint[] AS project_ids,
    ARRAY(SELECT m.role FROM members AS m WHERE m.user_id = users.id ORDER BY m.project_id, m.role)::text[] AS roles
FROM tokens LEFT JOIN users ON users.id = tokens.owner_id
WHERE tokens.digest = @digest AND users.disabled IS NOT TRUE;

-- name: TokenByID :one
SELECT * FROM tokens WHERE id = $1;

-- Lists all tokens, or one owner's, or one token and those that it created. only_id narrows the list to one.
-- name: Tokens :many
SELECT tokens.id, tokens.name, tokens.role, tokens.project_id, tokens.created_at, tokens.expires_at, tokens.last_used_at,
    coalesce(users.name, '')::text AS owner, coalesce(projects.name, '')::text AS project
FROM tokens LEFT JOIN users ON users.id = tokens.owner_id LEFT JOIN projects ON projects.id = tokens.project_id
WHERE (@every::boolean OR tokens.owner_id = @owner_id::bigint OR @token_id::bigint IN (tokens.id, tokens.parent_id))
    AND (sqlc.narg(only_id)::bigint IS NULL OR tokens.id = sqlc.narg(only_id))
ORDER BY tokens.id DESC;

-- name: TokenDelete :exec
DELETE FROM tokens WHERE id = $1;

-- name: TokensDeleteOfOwner :exec
DELETE FROM tokens WHERE owner_id = @owner_id::bigint;

-- An expired token stays listed for a while, so that whoever relied on it can see why it stopped.
-- name: TokensSweep :exec
DELETE FROM tokens WHERE expires_at < now() - interval '30 days';
