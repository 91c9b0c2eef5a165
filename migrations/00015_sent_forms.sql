-- +goose Up

-- The forms that browsers sent lately, so that one which is sent again gets its first answer.
CREATE TABLE sent_forms (
    -- A keyed digest of the request.
    id bytea PRIMARY KEY,
    sent_at timestamptz NOT NULL DEFAULT now(),
    -- Encrypted under a key that only the same request gives. It is null while the form is being handled.
    answer bytea
);
