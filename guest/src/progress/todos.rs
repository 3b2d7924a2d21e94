//! A session's todo list.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::timestamp;
use crate::limits;
use crate::stream::{Change, Item};
use crate::wit::progress::{Todo, TodoStatus};

#[derive(Default, Deserialize, Serialize)]
pub(super) struct Todos {
    items: Vec<Todo>,
    pub(super) is_dirty: bool,
    /// They come from a source that knows what is in progress.
    is_exact: bool,
    is_hidden: bool,
}

/// Whether an item keeps what it does not state from the one with its id.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Write {
    Merge,
    Replace,
}

impl Todos {
    pub(super) fn list(&self) -> Option<Vec<Todo>> {
        (!self.is_hidden).then(|| self.items.clone())
    }

    pub(super) fn apply(&mut self, change: Change, now: u64) {
        let is_outline = matches!(change, Change::Outline(_));
        match change {
            Change::Hidden => {
                self.is_hidden = !self.is_dirty || self.is_exact;
                self.is_exact = false;
                return;
            }
            Change::Outline(_) if self.is_exact => return,
            Change::Merge(items) if items.is_empty() || self.items.len() + items.len() > 2 * limits::TODOS => return,
            Change::Remove(id) => self.items.retain(|todo| todo.id != id),
            Change::Merge(items) => self.write(items, Write::Merge, now),
            Change::Replace(items) => {
                self.items.clear();
                self.write(items, Write::Replace, now);
            }
            Change::Snapshot(items) | Change::Outline(items) => {
                let old: BTreeMap<_, _> = self.items.drain(..).map(|todo| (todo.id.clone(), todo)).collect();
                self.write(items, Write::Replace, now);
                for (todo, old) in self.items.iter_mut().filter_map(|todo| old.get(&todo.id).map(|old| (todo, old))) {
                    todo.created_at.clone_from(&old.created_at);
                    if (&todo.content, todo.status) == (&old.content, old.status) {
                        todo.updated_at.clone_from(&old.updated_at);
                    }
                }
            }
        }
        self.is_dirty = true;
        self.is_exact = !is_outline;
        self.is_hidden = false;
    }

    fn write(&mut self, items: Vec<Item>, write: Write, now: u64) {
        let is_merge = write == Write::Merge;
        let now = format!("{:.3}", timestamp(now));
        let mut places: BTreeMap<String, usize> = self.items.iter().map(|todo| todo.id.clone()).zip(0..).collect();
        let mut free = self.items.len();
        for (index, item) in items.into_iter().enumerate() {
            let id = item.id.unwrap_or_else(|| {
                while is_merge && places.contains_key(&format!("todo-{free}")) {
                    free += 1;
                }
                format!("todo-{}", if is_merge { free } else { index })
            });
            let at = *places.entry(id.clone()).or_insert(self.items.len());
            let old = self.items.get(at).filter(|_| is_merge);
            let todo = Todo {
                id,
                content: item.content.or_else(|| old.map(|old| old.content.clone())).unwrap_or_default(),
                status: item.status.or(old.map(|old| old.status)).unwrap_or(TodoStatus::Pending),
                created_at: old.map(|old| old.created_at.clone()).or(item.created_at).unwrap_or_else(|| now.clone()),
                updated_at: now.clone(),
            };
            match self.items.get_mut(at) {
                Some(place) => *place = todo,
                None => self.items.push(todo),
            }
        }
    }
}
