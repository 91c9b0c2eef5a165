-- name: SentFormClaim :execrows
INSERT INTO sent_forms (id) VALUES ($1) ON CONFLICT DO NOTHING;

-- name: SentForm :one
SELECT answer, (sent_at < now() - @patience::interval)::boolean AS overdue FROM sent_forms WHERE id = @id;

-- name: SentFormAnswer :exec
INSERT INTO sent_forms (id, answer) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET answer = excluded.answer;

-- name: SentFormRelease :exec
DELETE FROM sent_forms WHERE id = $1;

-- name: SentFormsSweep :exec
DELETE FROM sent_forms WHERE id IN (SELECT id FROM sent_forms WHERE sent_at < now() - interval '1 hour' FOR UPDATE SKIP LOCKED);
