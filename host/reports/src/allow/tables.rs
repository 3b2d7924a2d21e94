//! Adds tables to a policy's TOML, however its lists are written, and keeps its comments.

use callgate_core::wit::{Amendment, Destination, OwnRule};
use toml_edit::{Array, ArrayOfTables, Document, DocumentMut, InlineTable, Item, Key, Table, Value};

/// Why a file could not be edited.
type Fault = String;

/// The text with the amendments that it lacks. A new table at its end has `comment` above it.
pub(super) fn add(text: &str, amendments: &[Amendment], comment: &str) -> Result<String, Fault> {
    // The rules' lines are those of the text as it is now.
    let original = Document::parse(text).map_err(|error| error.message().to_owned())?;
    let mut text = text.to_owned();
    for Amendment { destination, toml } in amendments {
        let table = parse(toml)?.into_table();
        text = match destination {
            Destination::NewRule => match appended(&text, comment, "rule", toml) {
                Some(appended) => appended,
                None => edited(&text, |root| push(root, "rule", table))?,
            },
            Destination::PresetRule(id) => {
                match appended(&text, comment, &format!("override.{}.except", Key::new(id)), toml) {
                    Some(appended) => appended,
                    None => edited(&text, |root| push(member(member(root, "override")?, id)?, "except", table))?,
                }
            }
            Destination::OwnRule(rule) => {
                let number = number_of(rule, &original).ok_or("the rule in the way has moved. Try again")?;
                edited(&text, |root| push(rule_at(root, number)?, "except", table))?
            }
        };
    }
    Ok(text)
}

fn parse(text: &str) -> Result<DocumentMut, Fault> {
    text.parse().map_err(|error: toml_edit::TomlError| error.message().to_owned())
}

/// The text with a table at its end, if TOML lets the list go on there.
fn appended(text: &str, comment: &str, header: &str, toml: &str) -> Option<String> {
    let table = format!("\n# {comment}\n[[{header}]]\n{toml}");
    if text.ends_with(&table) || text.contains(&format!("{table}\n")) {
        return Some(text.into());
    }
    let line_end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    Some([text, line_end, &table].concat()).filter(|longer| parse(longer).is_ok())
}

fn edited(text: &str, edit: impl FnOnce(&mut Item) -> Option<()>) -> Result<String, Fault> {
    let mut document = parse(text)?;
    edit(document.as_item_mut()).ok_or("its layout leaves no place for the rule. Edit it by hand")?;
    Ok(document.to_string())
}

/// Which of the file's rules it is. Several can be on one line.
fn number_of(rule: &OwnRule, document: &Document<&str>) -> Option<usize> {
    let rules = document.get("rule")?;
    if rules.is_table_like() {
        return Some(0);
    }
    let is_it = |item: &Item| {
        let before = item.span().and_then(|span| document.raw().get(..span.start));
        let is_on_line = before.is_some_and(|before| before.matches('\n').count() + 1 == rule.line as usize);
        let id = item.get("id").and_then(Item::as_str).map_or_else(|| format!("line-{}", rule.line), String::from);
        is_on_line && id == rule.id
    };
    (0..).map_while(|number| rules.get(number)).position(is_it)
}

fn rule_at(root: &mut Item, number: usize) -> Option<&mut Item> {
    let rules = root.get_mut("rule")?;
    if rules.is_table_like() { Some(rules) } else { rules.get_mut(number) }
}

/// The table under a key, which is made if it is missing.
fn member<'a>(parent: &'a mut Item, key: &str) -> Option<&'a mut Item> {
    Some(parent.as_table_like_mut()?.entry(key).or_insert(Item::Value(InlineTable::new().into())))
}

/// Adds a table to the list under a key. A lone table there becomes the first of a list.
fn push(parent: &mut Item, key: &str, table: Table) -> Option<()> {
    let list = parent.as_table_like_mut()?.entry(key).or_insert(Item::Value(Array::new().into()));
    *list = match std::mem::take(list) {
        Item::ArrayOfTables(mut tables) => {
            tables.push(table);
            tables.into()
        }
        Item::Table(mut lone) => {
            lone.set_dotted(false);
            lone.set_implicit(false);
            ArrayOfTables::from_iter([lone, table]).into()
        }
        Item::Value(Value::Array(mut values)) => {
            push_inline(&mut values, table);
            values.into()
        }
        Item::Value(Value::InlineTable(mut lone)) => {
            let mut values = Array::new();
            *values.decor_mut() = std::mem::take(lone.decor_mut());
            lone.set_dotted(false);
            values.push(lone);
            push_inline(&mut values, table);
            values.into()
        }
        Item::Value(_) | Item::None => return None,
    };
    Some(())
}

/// In a list with a line for each item, the table gets its own line, after any comment on the last.
fn push_inline(values: &mut Array, table: Table) {
    let mut value = Value::from(table.into_inline_table());
    let mut trailing = values.trailing().as_str().unwrap_or_default().to_owned();
    let mut indent = String::from("    ");
    let has_comma = values.trailing_comma();
    if let Some(last) = values.iter_mut().last() {
        let prefix = last.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default();
        if let Some((_, own)) = prefix.rsplit_once('\n') {
            indent = own.into();
        }
        if !has_comma {
            trailing.insert_str(0, last.decor().suffix().and_then(|suffix| suffix.as_str()).unwrap_or_default());
            last.decor_mut().set_suffix("");
        }
    }
    match trailing.rsplit_once('\n') {
        Some((comments, before_bracket)) => {
            value.decor_mut().set_prefix(format!("{comments}\n{indent}"));
            values.set_trailing(format!("\n{before_bracket}"));
        }
        None => {
            value.decor_mut().set_prefix(if values.is_empty() { "" } else { " " });
            values.set_trailing(trailing);
        }
    }
    value.decor_mut().set_suffix("");
    values.push_formatted(value);
}
