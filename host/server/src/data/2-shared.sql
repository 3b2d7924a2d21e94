-- The tokens under which each runner has sent entries.
CREATE TABLE senders (runner TEXT, owner TEXT, PRIMARY KEY (runner, owner));
INSERT INTO senders SELECT DISTINCT runner, owner FROM entries WHERE runner <> owner;

-- What a session had come to when its stream was last taken up afresh.
ALTER TABLE sessions ADD COLUMN carried_tokens BIGINT NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN carried_usd DOUBLE PRECISION NOT NULL DEFAULT 0;
