-- For what a replica of schema 2 writes until it is replaced.
ALTER TABLE entries ALTER COLUMN time SET DEFAULT extract(epoch FROM now()) * 1000;
ALTER TABLE entries ALTER COLUMN received SET DEFAULT extract(epoch FROM now());

-- The index of words gives its matches in no order, and one person can have a large share of all entries.
CREATE INDEX entries_by_person ON entries (person, id) WHERE person <> '';
CREATE INDEX entries_by_repository ON entries (repository, id) WHERE repository <> '';
