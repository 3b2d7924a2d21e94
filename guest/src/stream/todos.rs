//! Reads the arguments of the agents' todo tools. A change is read whole, or not at all.

use super::{Change, Item, Json, Tape};
use crate::limits;
use crate::wit::progress::TodoStatus;

fn writes_list(tool: &str) -> bool {
    matches!(tool, "TodoWrite" | "todowrite" | "todo_write" | "write_todos" | "update_plan")
}

pub(crate) fn is_tool(name: &str) -> bool {
    writes_list(name) || matches!(name, "TaskCreate" | "TaskUpdate" | "TaskList")
}

fn status(name: &str) -> TodoStatus {
    match name.to_lowercase().trim_start_matches("todo_status_") {
        "in_progress" | "inprogress" => TodoStatus::InProgress,
        "completed" => TodoStatus::Completed,
        "cancelled" => TodoStatus::Cancelled,
        "blocked" => TodoStatus::Blocked,
        _ => TodoStatus::Pending,
    }
}

/// `None` if it is malformed.
pub(super) fn item(json: Json) -> Option<Item> {
    let text =
        |value: Json| if value.exists() { value.string().map(|text| Some(text.into_owned())) } else { Some(None) };
    let id = json.get("id").or(|| json.get("taskId"));
    let content =
        ["content", "subject", "step", "description"].iter().map(|key| json.get(key)).find(|value| value.exists());
    Some(Item {
        id: match id.number() {
            Some(number) => (number != 0.0).then(|| number.to_string()),
            None => text(id)?.filter(|id| !id.is_empty()),
        },
        content: text(content.unwrap_or(Json::NONE))?,
        status: text(json.get("status"))?.as_deref().map(status),
        created_at: json.get("created_at").string().filter(|time| !time.is_empty()).map(Into::into),
    })
    .filter(|_| json.exists())
}

pub(super) fn list(json: Json) -> Option<Vec<Item>> {
    json.items().map(item).collect::<Option<Vec<_>>>().filter(|items| json.is_array() && items.len() <= limits::TODOS)
}

/// What a list tool's arguments do: `{todos, merge}`, or a string that holds them.
pub(super) fn written(args: Json) -> Option<Change> {
    if let Some(text) = args.string() {
        return Tape::default().parse(text.as_bytes()).filter(|inner| inner.is_object()).and_then(written);
    }
    let items = list(args.get("todos").or(|| args.get("plan")))?;
    if args.get("merge").is_true() { Some(Change::Merge(items)) } else { Some(Change::Replace(items)) }
}

/// What a call of a todo tool does once it has completed.
pub(crate) fn change(tool: &str, args: &str) -> Option<Change> {
    let mut tape = Tape::default();
    let args = tape.parse(args.as_bytes())?;
    match tool {
        "TaskUpdate" => {
            let item = item(args)?;
            // Its `description` is the long form, and no title.
            let item = Item { content: item.content.filter(|_| args.get("subject").exists()), ..item };
            let id = item.id.clone()?;
            Some(if args.get("status").word() == b"deleted" { Change::Remove(id) } else { Change::Merge(vec![item]) })
        }
        _ if writes_list(tool) => written(args),
        _ => None,
    }
}
