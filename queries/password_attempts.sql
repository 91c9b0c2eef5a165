-- The window starts with its first attempt, and later attempts do not extend it.
-- name: PasswordAttemptCount :one
INSERT INTO password_attempts AS counted (key, attempts, expires_at) VALUES (@key, 1, now() + @span::interval)
ON CONFLICT (key) DO UPDATE SET
    attempts = CASE WHEN counted.expires_at > now() THEN counted.attempts + 1 ELSE 1 END,
    expires_at = CASE WHEN counted.expires_at > now() THEN counted.expires_at ELSE excluded.expires_at END
RETURNING attempts, ceil(extract(epoch FROM expires_at - now()) / 60)::integer AS minutes_left;

-- name: PasswordAttemptRefund :exec
UPDATE password_attempts SET attempts = attempts - 1 WHERE key = $1 AND attempts > 0;

-- name: PasswordAttemptsClear :exec
DELETE FROM password_attempts WHERE key = $1;

-- name: PasswordAttemptsSweep :exec
DELETE FROM password_attempts WHERE key IN (SELECT key FROM password_attempts WHERE expires_at <= now() FOR UPDATE SKIP LOCKED);
