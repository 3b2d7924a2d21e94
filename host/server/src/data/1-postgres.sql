CREATE TABLE entries (
    id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, key TEXT COLLATE "C" NOT NULL UNIQUE, owner TEXT NOT NULL,
    runner TEXT NOT NULL, words TEXT COLLATE "C" NOT NULL, body TEXT NOT NULL
);
CREATE INDEX entries_by_word ON entries USING gin (string_to_array(words, ' ')) WITH (gin_pending_list_limit = 512);

-- `scope` is a digest.
CREATE TABLE requests (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL, scope TEXT NOT NULL, status TEXT NOT NULL, runner TEXT NOT NULL,
    created BIGINT NOT NULL, expires BIGINT NOT NULL, body TEXT NOT NULL
);
CREATE INDEX requests_by_scope ON requests (owner, scope);
CREATE INDEX requests_by_runner ON requests (owner, runner, expires);
CREATE INDEX requests_by_status ON requests (status, owner);
