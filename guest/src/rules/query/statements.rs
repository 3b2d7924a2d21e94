//! Finds the statements that lose data: in SQL and its kin, in MongoDB's shell, and among Redis's commands.

use super::Loss;
use super::tokens::Token::{Break, Quoted, Sign, Word};
use super::tokens::{Dialect, Token, Tokens};
use crate::wild::{Fit, WildStr};

/// How many strings deep code that runs a string is followed.
const NESTING: usize = 3;
/// How many tokens after its first are read to class a statement. It keeps the work linear.
const REACH: usize = 512;

/// A statement can start after one of these, as it can at the start of a line.
const OPENERS: &[&str] = &["begin", "then", "else", "loop", "analyze", "verbose", "go"];
/// These run a string, which an earlier statement may have stored.
const RUNNERS: &[&str] = &["do", "exec", "execute", "prepare", "sp_executesql"];

const STORES: &[&str] = &["table", "tables", "database", "schema", "keyspace", "owned", "tablespace", "measurement"];
const ACCOUNTS: &[&str] = &["user", "role", "login"];
/// What `ALTER TABLE … DROP` can remove with no loss of data.
const DERIVED: &[&str] =
    &["constraint", "index", "key", "foreign", "primary", "check", "default", "not", "identity", "expression"];

pub(super) fn fit(wanted: &[Loss], text: &WildStr) -> Fit {
    let dialects: &[Dialect] =
        if text.contains(['\\', '#', '/']) { &[Dialect::Standard, Dialect::Escaping] } else { &[Dialect::Standard] };
    Fit::any(dialects.iter().map(|&dialect| Search { wanted, dialect }.text(text, 0)))
}

struct Search<'a> {
    wanted: &'a [Loss],
    dialect: Dialect,
}

impl Search<'_> {
    fn text(&self, text: &WildStr, depth: usize) -> Fit {
        let tokens: Vec<Token> = Tokens::new(text, self.dialect).collect();
        // psql's `\gexec` runs the strings that a query gives.
        let runs_strings = tokens.iter().any(|token| token.is("gexec"))
            || tokens
                .split(|token| *token == Sign(';'))
                .any(|statement| starts(statement).any(|at| statement[at].is_any(RUNNERS)));
        Fit::any(tokens.split(|token| *token == Sign(';')).map(|statement| {
            let strings = statement.iter().filter(|_| runs_strings && depth < NESTING).map(|token| match token {
                Quoted(inner) => self.text(inner, depth + 1),
                _ => Fit::No,
            });
            Fit::any(strings).max(self.statement(statement))
        }))
    }

    fn statement(&self, tokens: &[Token]) -> Fit {
        let is_unknown = tokens.iter().find(|token| **token != Break).is_some_and(|first| first.is_unknown());
        let commands = starts(tokens).filter_map(|at| command(&tokens[at..]));
        let unbroken: Vec<Token> = tokens.iter().copied().filter(|token| *token != Break).collect();
        let methods = (0..unbroken.len()).filter_map(|at| method(&unbroken[at..])).map(|loss| (loss, Fit::Yes));
        let fits = commands.chain(methods).filter(|(loss, _)| self.wanted.contains(loss)).map(|(_, fit)| fit);
        Fit::any(fits).max(Fit::maybe(is_unknown))
    }
}

/// Where a command could start. A bracket counts for the sake of `WITH gone AS (DELETE …)`.
fn starts(tokens: &[Token]) -> impl Iterator<Item = usize> {
    (0..tokens.len()).filter(|&at| {
        let follows_opener = |before: Token| matches!(before, Break | Sign('(' | ')')) || before.is_any(OPENERS);
        // T-SQL needs nothing between two statements.
        let is_drop = tokens[at].is("drop") && tokens.get(at + 1).is_some_and(|next| next.is_any(STORES));
        matches!(tokens[at], Word(_)) && (at == 0 || follows_opener(tokens[at - 1]) || is_drop)
    })
}

/// The tokens of the command that starts here, without line ends and without what it holds in brackets.
fn outline<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut kept = Vec::new();
    let mut depth = 0_usize;
    for &token in tokens.iter().take(REACH) {
        match token {
            Sign('(') => depth += 1,
            Sign(')') if depth == 0 => break,
            Sign(')') => depth -= 1,
            Break => {}
            _ if depth == 0 => kept.push(token),
            _ => {}
        }
    }
    kept
}

fn command(tokens: &[Token]) -> Option<(Loss, Fit)> {
    let Word(verb) = tokens.first()? else { return None };
    let verb = verb.as_str().to_ascii_lowercase();
    let rest = || outline(tokens).split_off(1);
    // Its `WHERE` may lie beyond what was read.
    let most = if tokens.len() > REACH { Fit::Maybe } else { Fit::Yes };
    let (loss, fit) = match verb.as_str() {
        "flushall" | "flushdb" => (Loss::DeleteAll, Fit::Yes),
        "drop" => (dropped(&rest())?, Fit::Yes),
        "alter" => (Loss::DropPart, drops_part(&rest()).into()),
        // MySQL has a function of this name.
        "truncate" if tokens.get(1) != Some(&Sign('(')) => (Loss::DeleteAll, truncates(&rest()).into()),
        "delete" => (Loss::DeleteAll, deletes_all(&rest()).min(most)),
        "update" => (Loss::UpdateAll, updates_all(&rest()).min(most)),
        "match" => (Loss::DeleteAll, deletes_graph(tokens).into()),
        _ => return None,
    };
    Some((loss, fit))
}

fn dropped(rest: &[Token]) -> Option<Loss> {
    let kind = rest.first()?;
    if kind.is_any(STORES) || kind.is_any(&["foreign", "external"]) && rest.get(1)?.is("table") {
        return Some(Loss::Drop);
    }
    (kind.is_any(ACCOUNTS) || rest.last()?.is("cascade")).then_some(Loss::DropPart)
}

fn drops_part(rest: &[Token]) -> bool {
    let loses = |pair: &[Token]| pair[0].is_any(&["drop", "truncate"]) && !pair[1].is_any(DERIVED);
    rest.first().is_some_and(|kind| kind.is("table")) && rest.windows(2).any(loses)
}

/// A sentence can start with this verb too, so the table's name must be followed as in SQL.
fn truncates(rest: &[Token]) -> bool {
    match rest {
        [] => false,
        [first, ..] if first.is_any(&["table", "only", "all"]) => true,
        [_, next @ Word(_), ..] => next.is_any(&["cascade", "restrict", "restart", "continue", "on"]),
        _ => true,
    }
}

fn deletes_all(rest: &[Token]) -> Fit {
    match rest {
        [modifier, after @ ..] if modifier.is_any(&["ignore", "low_priority", "quick"]) => deletes_all(after),
        [from, _, after @ ..] if from.is("from") => is_unbounded(after),
        _ => Fit::No,
    }
}

fn updates_all(rest: &[Token]) -> Fit {
    match rest.iter().position(|token| token.is("set")) {
        // With no table, it is a part of an upsert or a merge.
        None | Some(0) => Fit::No,
        Some(_) => is_unbounded(&rest[1..]),
    }
}

/// Whether nothing in the clauses after a table's name limits the rows.
fn is_unbounded(clauses: &[Token]) -> Fit {
    if clauses.iter().any(|token| token.is_any(&["limit", "join"])) {
        return Fit::No;
    }
    if let Some(at) = clauses.iter().position(|token| token.is("where")) {
        return is_always_true(&clauses[at + 1..]).into();
    }
    // Unknown text may bring a condition, unless it is a part of a name or a value.
    let may_be_clause = |at: usize| clauses[at].is_unknown() && (at == 0 || !matches!(clauses[at - 1], Sign(_)));
    if (0..clauses.len()).any(may_be_clause) { Fit::Maybe } else { Fit::Yes }
}

fn is_always_true(clauses: &[Token]) -> bool {
    let end = clauses.iter().position(|token| token.is("returning")).unwrap_or(clauses.len());
    match &clauses[..end] {
        [only] => only.is_any(&["true", "1"]),
        [left @ Word(text), Sign('='), right] => left == right && text.is_exact(),
        _ => false,
    }
}

/// Cypher's `MATCH (n) DETACH DELETE n`.
fn deletes_graph(tokens: &[Token]) -> bool {
    let words: Vec<Token> = tokens.iter().copied().filter(|token| *token != Break).take(6).collect();
    matches!(words[..], [_, Sign('('), Word(_), Sign(')'), verb, _] if verb.is_any(&["detach", "delete"]))
}

/// A call in MongoDB's shell.
fn method(tokens: &[Token]) -> Option<Loss> {
    let [Sign('.'), name, Sign('('), arguments @ ..] = tokens else { return None };
    let takes_all = matches!(arguments, [Sign(')'), ..] | [Sign('{'), Sign('}'), ..]);
    if name.is_any(&["drop", "dropdatabase"]) {
        Some(Loss::Drop)
    } else if name.is_any(&["dropuser", "dropallusers", "dropallroles"]) {
        Some(Loss::DropPart)
    } else if name.is_any(&["deletemany", "remove"]) && takes_all {
        Some(Loss::DeleteAll)
    } else {
        (name.is("updatemany") && takes_all).then_some(Loss::UpdateAll)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wild::{UNKNOWN, plain};

    const ALL: [Loss; 4] = [Loss::Drop, Loss::DropPart, Loss::DeleteAll, Loss::UpdateAll];

    fn losses(text: &'static str) -> Vec<Loss> {
        ALL.into_iter().filter(|&loss| fit(&[loss], plain(text)) == Fit::Yes).collect()
    }

    #[test]
    fn a_statement_is_classed_by_what_it_loses() {
        for (text, loss) in [
            ("select 1; /* now */ DROP\n TABLE a", Loss::Drop),
            ("-- it's late\ndrop schema public cascade", Loss::Drop),
            ("select 'C:\\'; drop table a", Loss::Drop),
            ("select 'it\\'s'; drop table a", Loss::Drop),
            ("/*!40000 DROP DATABASE a */", Loss::Drop),
            ("do $x$ begin execute 'drop table ' || name; end $x$", Loss::Drop),
            ("select 'drop table ' || name from names \\gexec", Loss::Drop),
            ("if object_id('a') is not null drop table a", Loss::Drop),
            ("set @s = 'drop table a'; prepare p from @s; execute p", Loss::Drop),
            ("// it's late\ndb.a.drop()", Loss::Drop),
            ("db.getCollection('a').drop()", Loss::Drop),
            ("alter table a drop b", Loss::DropPart),
            ("drop type mood cascade", Loss::DropPart),
            ("truncate a, b restart identity", Loss::DeleteAll),
            ("delete from a where 1 = 1", Loss::DeleteAll),
            ("with gone as (delete from a returning *) select * from gone where b", Loss::DeleteAll),
            ("delete from a -- where b", Loss::DeleteAll),
            ("delete from a where true returning *", Loss::DeleteAll),
            ("delete ignore from a", Loss::DeleteAll),
            ("explain analyze verbose delete from a", Loss::DeleteAll),
            ("db.a.deleteMany(\n{}\n)", Loss::DeleteAll),
            ("db.a.deleteMany({ })", Loss::DeleteAll),
            ("MATCH (n) DETACH DELETE n", Loss::DeleteAll),
            ("update a set b = (select c from d where e)", Loss::UpdateAll),
            ("update a set b = 'where'", Loss::UpdateAll),
        ] {
            assert_eq!(losses(text), [loss], "{text}");
        }
    }

    #[test]
    fn a_mention_or_a_bounded_change_loses_nothing() {
        for text in [
            "select * from log where line = 'x; drop table a'",
            "select 1 -- drop table a",
            "select (truncate(1.5, 0))",
            "explain delete from a",
            "grant delete, truncate on a to b",
            "delete from a\nwhere id = 1",
            "insert into a values (1) on conflict (id) do\nupdate set b = 1",
            "create table a (b int references c on delete cascade on update set null)",
            "alter table a alter b drop not null",
            "drop index a",
            "db.a.deleteMany({old: true})",
            "truncate long names in the list",
            "select '",
        ] {
            assert_eq!(losses(text), [], "{text}");
        }
    }

    #[test]
    fn unknown_text_is_a_doubt_only_where_it_could_decide() {
        for (text, expected) in [
            ("@", Fit::Maybe),
            ("select 1; @", Fit::Maybe),
            ("delete from a @", Fit::Maybe),
            ("delete from @", Fit::Yes),
            ("update a set b = @", Fit::Yes),
            ("delete from a where id = @", Fit::No),
            ("select * from @", Fit::No),
        ] {
            assert_eq!(fit(&ALL, &plain(text).replace(plain("@"), UNKNOWN)), expected, "{text}");
        }
    }
}
