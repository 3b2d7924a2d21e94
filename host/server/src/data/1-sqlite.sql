CREATE TABLE entries (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, owner TEXT NOT NULL, runner TEXT NOT NULL,
    words TEXT NOT NULL, body TEXT NOT NULL
);
CREATE VIRTUAL TABLE entry_words USING fts5(words, content = 'entries', content_rowid = 'id', tokenize = 'ascii', detail = 'none');
CREATE TRIGGER entry_added AFTER INSERT ON entries BEGIN
    INSERT INTO entry_words (rowid, words) VALUES (new.id, new.words);
END;
