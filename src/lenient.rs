//! Serde helpers for the option types. A script may write an option in more than one natural way, such as `2` or
//! `[2]` for distances, and `0.5` or `"native"` for a resolution.

use std::fmt::Display;
use std::str::FromStr;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// The value as text, with commas between the items of a list.
pub(crate) fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    fn join(value: Value) -> String {
        match value {
            Value::String(text) => text,
            Value::Array(items) => items.into_iter().map(join).collect::<Vec<_>>().join(","),
            other => other.to_string(),
        }
    }
    Value::deserialize(deserializer).map(join)
}

/// The value's text, parsed by [`FromStr`].
pub(crate) fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(deserializer: D) -> Result<T, D::Error> {
    text(deserializer)?.parse().map_err(Error::custom)
}

/// As [`parsed`], for an optional field.
pub(crate) fn some_parsed<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err: Display>,
{
    parsed(deserializer).map(Some)
}

/// A list of numbers, from one number, a list, or text with commas.
pub(crate) fn some_numbers<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    from: D,
) -> Result<Option<Vec<T>>, D::Error> {
    let text = text(from)?;
    serde_json::from_str(&format!("[{text}]")).map_err(|_| Error::custom(format!("expected numbers, not {text:?}")))
}
