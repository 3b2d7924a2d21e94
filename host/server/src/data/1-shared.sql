-- Times are seconds since 1970. An owner is the name of a token.
CREATE TABLE tokens (name TEXT PRIMARY KEY, role TEXT NOT NULL, hash TEXT NOT NULL UNIQUE, created BIGINT NOT NULL);

CREATE TABLE runners (
    owner TEXT, runner TEXT, version TEXT NOT NULL, policy TEXT NOT NULL, problem TEXT NOT NULL, seen BIGINT NOT NULL,
    PRIMARY KEY (owner, runner)
);

-- The policy has the name ''. The others are modules, in base64.
CREATE TABLE handouts (name TEXT PRIMARY KEY, digest TEXT NOT NULL, signature TEXT NOT NULL, content TEXT NOT NULL);

CREATE TABLE sessions (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL, runner TEXT NOT NULL, agent TEXT NOT NULL, project TEXT NOT NULL,
    opened BIGINT NOT NULL, updated BIGINT NOT NULL, calls BIGINT NOT NULL DEFAULT 0,
    tokens DOUBLE PRECISION NOT NULL DEFAULT 0, usd DOUBLE PRECISION NOT NULL DEFAULT 0, unpriced TEXT NOT NULL DEFAULT '',
    todos TEXT NOT NULL DEFAULT '[]',
    -- For a session whose events are fed here: how many bytes, and the reducer after them.
    fed BIGINT NOT NULL DEFAULT 0, snapshot TEXT NOT NULL DEFAULT ''
);
CREATE INDEX sessions_by_time ON sessions (updated);

CREATE TABLE costs (
    hour BIGINT, owner TEXT, usd DOUBLE PRECISION NOT NULL, tokens DOUBLE PRECISION NOT NULL,
    unpriced DOUBLE PRECISION NOT NULL, calls BIGINT NOT NULL, PRIMARY KEY (hour, owner)
);

-- Whichever replica inserts a row sends that message.
CREATE TABLE announcements (request TEXT, stage TEXT, made BIGINT NOT NULL, PRIMARY KEY (request, stage));
