-- name: FindingDecisionsAppend :exec
INSERT INTO finding_decisions (finding_id, decision_id, revision)
SELECT unnest(@finding_ids::bigint[]), unnest(@decision_ids::bigint[]), unnest(@revisions::integer[]);

-- name: FindingDecisionsLatest :many
SELECT latest.finding_id, latest.decision_id, latest.revision
FROM (SELECT unnest(@finding_ids::bigint[]) AS id) AS given
JOIN LATERAL (
    SELECT * FROM finding_decisions WHERE finding_id = given.id AND finding_decisions.decision_id <= @upto ORDER BY revision DESC LIMIT 1
) AS latest ON true;

-- name: FindingDecisions :many
SELECT * FROM finding_decisions WHERE finding_id = $1 AND decision_id <= @upto ORDER BY revision DESC;
