//! Arguments that name one of a few values of an inner crate.

use callgate_agents::Agent;
use clap::builder::{PossibleValuesParser, TypedValueParser};

pub(super) fn one_of<T>(
    all: impl IntoIterator<Item = T>,
    name_of: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync + 'static,
{
    let all = Vec::from_iter(all);
    let names = PossibleValuesParser::new(all.iter().copied().map(name_of));
    names.try_map(move |name| all.iter().copied().find(|value| name_of(*value) == name).ok_or("it is not known"))
}

pub(super) fn agent() -> impl TypedValueParser<Value = Agent> {
    one_of(Agent::all(), Agent::name)
}
