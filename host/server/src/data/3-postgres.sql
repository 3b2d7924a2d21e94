-- For what a replica of schema 2 writes until it is replaced.
ALTER TABLE entries ALTER COLUMN time SET DEFAULT extract(epoch FROM now()) * 1000;
ALTER TABLE entries ALTER COLUMN received SET DEFAULT extract(epoch FROM now());
