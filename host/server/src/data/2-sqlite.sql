-- Messages that a webhook has yet to take. `destination` is a digest of its URL, and `due` is in milliseconds.
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, destination TEXT NOT NULL, request TEXT NOT NULL, stage TEXT NOT NULL,
    body TEXT NOT NULL, made BIGINT NOT NULL, due BIGINT NOT NULL DEFAULT 0, attempts BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX outbox_by_destination ON outbox (destination, id);
