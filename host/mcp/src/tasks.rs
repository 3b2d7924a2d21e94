//! The tasks of refused calls. In the protocol of 2025-11-25, a call that asks for a task must be answered with one,
//! and its result is fetched later. The server never sees a refused call, so the proxy stands in for it.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use callgate_core::{Error, text};
use jiff::Timestamp;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use crate::message::{Members, OWN_PREFIX};
use crate::reply::{Code, Reply};

const KEPT_FOR: Duration = Duration::from_secs(600);
const MOST_KEPT: usize = 256;
const POLL_MILLISECONDS: u32 = 100;

struct Task {
    id: String,
    refusal: String,
    created: Timestamp,
    kept_since: Instant,
}

impl Task {
    fn state(&self, status: &str) -> Value {
        json!({
            "taskId": self.id,
            "status": status,
            "statusMessage": self.refusal,
            "createdAt": self.created,
            "lastUpdatedAt": self.created,
            "ttl": KEPT_FOR.as_millis(),
            "pollInterval": POLL_MILLISECONDS,
        })
    }

    fn is_kept(&self) -> bool {
        self.kept_since.elapsed() < KEPT_FOR
    }
}

/// What a client can ask about one task.
#[derive(Clone, Copy)]
pub(crate) enum Query {
    Get,
    Result,
    Cancel,
}

#[derive(Default)]
pub(crate) struct Tasks(VecDeque<Task>);

/// The result of a refused call.
pub(crate) fn refused(refusal: &str) -> Value {
    json!({"content": [{"type": "text", "text": refusal}], "isError": true})
}

impl Tasks {
    /// Gives the answer to the call. It is also a plain refusal, as it must be where the server offers no tasks.
    pub(crate) fn create(&mut self, refusal: &str) -> Result<Value, Error> {
        let id = format!("{OWN_PREFIX}{}", text::random_id(16)?);
        let task = Task { id, refusal: refusal.into(), created: Timestamp::now(), kept_since: Instant::now() };
        let mut result = refused(refusal);
        // Every task must begin as working. This one has failed by the first look.
        result["task"] = task.state("working");
        result["_meta"] = json!({"io.modelcontextprotocol/model-immediate-response": refusal});
        if self.0.len() == MOST_KEPT {
            self.0.pop_front();
        }
        self.0.push_back(task);
        Ok(result)
    }

    /// `None` unless the task is one of these.
    pub(crate) fn answer(&self, request_id: &Value, query: Query, task_id: &Value) -> Option<Reply> {
        let task = self.0.iter().find(|task| *task_id == task.id && task.is_kept())?;
        Some(match query {
            Query::Get => Reply::result(request_id, &task.state("failed")),
            Query::Result => {
                let mut result = refused(&task.refusal);
                result["_meta"] = json!({"io.modelcontextprotocol/related-task": {"taskId": task.id}});
                Reply::result(request_id, &result)
            }
            Query::Cancel => Reply::failure(request_id, Code::InvalidParams, "the task has already failed"),
        })
    }

    /// The server's answer to `tasks/list`, with these tasks added. `None` if it stays as it is.
    pub(crate) fn add_to(&self, response: &Members) -> Option<Vec<u8>> {
        let own: Vec<Value> = self.0.iter().filter(|task| task.is_kept()).map(|task| task.state("failed")).collect();
        if own.is_empty() {
            return None;
        }
        let mut result = response.value("result");
        result.get_mut("tasks")?.as_array_mut()?.extend(own);
        let result = to_raw_value(&result).ok()?;
        let mut response = response.clone();
        response.set("result", Some(&result));
        serde_json::to_vec(&response).ok()
    }
}
