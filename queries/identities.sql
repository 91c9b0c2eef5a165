-- name: ScanIdentitiesCopy :copyfrom
INSERT INTO scan_identities (scan_id, first_key, entries) VALUES ($1, $2, $3);

-- name: ScanIdentities :many
SELECT entries FROM scan_identities WHERE scan_id = $1 ORDER BY first_key;

-- For each pair of scan and key, the one chunk that can hold the key.
-- name: ScanIdentitiesAround :many
SELECT wanted.scan_id::bigint, wanted.key::uuid, chunk.entries
FROM (SELECT unnest(@scan_ids::bigint[]) AS scan_id, unnest(@keys::uuid[]) AS key) AS wanted
JOIN LATERAL (
    SELECT entries FROM scan_identities WHERE scan_identities.scan_id = wanted.scan_id AND first_key <= wanted.key ORDER BY first_key DESC LIMIT 1
) AS chunk ON true;

-- name: IdentityLinks :many
SELECT key, identity FROM identity_links WHERE project_id = $1;

-- Sorted, so that two publications cannot deadlock.
-- name: IdentityLinksAdd :exec
INSERT INTO identity_links (project_id, key, identity)
SELECT @project_id, given.key, given.identity FROM (SELECT unnest(@keys::uuid[]) AS key, unnest(@identities::uuid[]) AS identity) AS given
ORDER BY given.key ON CONFLICT DO NOTHING;
