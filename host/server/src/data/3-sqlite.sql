CREATE TRIGGER entry_deleted AFTER DELETE ON entries BEGIN
    INSERT INTO entry_words (entry_words, rowid, words) VALUES ('delete', old.id, old.words);
END;
CREATE TRIGGER entry_reworded AFTER UPDATE OF words ON entries BEGIN
    INSERT INTO entry_words (entry_words, rowid, words) VALUES ('delete', old.id, old.words);
    INSERT INTO entry_words (rowid, words) VALUES (new.id, new.words);
END;
