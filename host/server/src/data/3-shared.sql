-- `time` is the entry's own, in milliseconds. `received` is by the server's clock.
ALTER TABLE entries ADD COLUMN time BIGINT NOT NULL DEFAULT 0;
ALTER TABLE entries ADD COLUMN received BIGINT NOT NULL DEFAULT 0;
ALTER TABLE entries ADD COLUMN person TEXT NOT NULL DEFAULT '';
ALTER TABLE entries ADD COLUMN repository TEXT NOT NULL DEFAULT '';
CREATE INDEX entries_by_time ON entries (time, id);

-- The first answer to each request, as JSON. It outlives the request.
CREATE TABLE answers (request TEXT PRIMARY KEY, received BIGINT NOT NULL, body TEXT NOT NULL);

-- Retention has deleted the entries up to this one.
CREATE TABLE retention (deleted BIGINT NOT NULL);
INSERT INTO retention VALUES (0);

ALTER TABLE sessions ADD COLUMN person TEXT NOT NULL DEFAULT '';
ALTER TABLE sessions ADD COLUMN repository TEXT NOT NULL DEFAULT '';
CREATE INDEX sessions_by_person ON sessions (person, updated);
CREATE INDEX sessions_by_repository ON sessions (repository, updated);
CREATE INDEX sessions_by_runner ON sessions (runner);

-- `day` is a date in UTC.
CREATE TABLE spend (
    day TEXT, person TEXT, repository TEXT, model TEXT, input DOUBLE PRECISION NOT NULL,
    cache_read DOUBLE PRECISION NOT NULL, cache_write DOUBLE PRECISION NOT NULL, output DOUBLE PRECISION NOT NULL,
    total DOUBLE PRECISION NOT NULL, turns DOUBLE PRECISION NOT NULL, usd DOUBLE PRECISION NOT NULL,
    unpriced DOUBLE PRECISION NOT NULL, PRIMARY KEY (day, person, repository, model)
);

-- A token whose `expires` is 0 never does. `group_names` is JSON.
ALTER TABLE tokens ADD COLUMN expires BIGINT NOT NULL DEFAULT 0;
ALTER TABLE tokens ADD COLUMN group_names TEXT NOT NULL DEFAULT '[]';

-- Every policy and module that was drafted, named as in `handouts`. `replaced` is null for one that was never
-- published, and 0 for one that replaced none.
CREATE TABLE versions (
    version BIGINT PRIMARY KEY, name TEXT NOT NULL, digest TEXT NOT NULL, signature TEXT NOT NULL,
    author TEXT NOT NULL, note TEXT NOT NULL, created BIGINT NOT NULL, replaced BIGINT, content TEXT NOT NULL
);
CREATE INDEX versions_by_name ON versions (name, version);
INSERT INTO versions
SELECT ROW_NUMBER() OVER (ORDER BY name), name, digest, signature, '(unknown)', '', 0, 0, content FROM handouts;
ALTER TABLE handouts ADD COLUMN version BIGINT NOT NULL DEFAULT 0;
UPDATE handouts SET version = (SELECT version FROM versions WHERE versions.name = handouts.name);

-- It has one row at most. `runners` and `outcome` are JSON. The outcome covers the entries up to `judged`.
-- The first four columns are the version's, which spares each heartbeat a join.
CREATE TABLE trial (
    version BIGINT PRIMARY KEY, name TEXT NOT NULL, digest TEXT NOT NULL, signature TEXT NOT NULL,
    runners TEXT NOT NULL, observe BIGINT NOT NULL, author TEXT NOT NULL, started BIGINT NOT NULL,
    judged BIGINT NOT NULL, outcome TEXT NOT NULL
);
