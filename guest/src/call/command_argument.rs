//! Takes the command out of a call's arguments, and puts another in.

use super::tools::{self, Kind};
use crate::json::Object;
use crate::wit::Call;

/// The one argument of a shell tool that holds its command.
pub(crate) struct CommandArgument<'a> {
    args: &'a Object<'a>,
    key: &'static str,
    pub(crate) text: String,
}

impl<'a> CommandArgument<'a> {
    pub(crate) fn of(call: &Call, args: &'a Object<'a>) -> Option<Self> {
        let mut keys = tools::COMMANDS.iter().filter(|key| args.get(key).is_some());
        let key = keys.next().filter(|_| keys.next().is_none())?;
        let text = args.string(key).filter(|_| call.server.is_none() && tools::kind_of(call) == Some(Kind::Shell))?;
        Some(Self { args, key, text: text.into() })
    }

    /// All the arguments as JSON, with another command.
    pub(crate) fn with(&self, command: &str) -> String {
        let as_json = |text: &str| serde_json::Value::from(text).to_string();
        let mut members = Vec::new();
        for (key, value) in &self.args.0 {
            let value = if key == self.key { as_json(command) } else { value.get().into() };
            members.push(format!("{}:{value}", as_json(key)));
        }
        format!("{{{}}}", members.join(","))
    }
}
