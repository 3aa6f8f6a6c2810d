//! What stored classifiers share: checks at load time, and tables that are rebuilt rather than stored.

use std::sync::OnceLock;

use crate::{Error, Result};

/// Fails with the message `fault` unless `is_valid`.
pub fn ensure(is_valid: bool, fault: &str) -> Result<()> {
    if is_valid { Ok(()) } else { Err(Error::input(fault)) }
}

/// Whether no value is NaN or infinite.
pub fn all_finite(values: &[f32]) -> bool {
    values.iter().all(|value| value.is_finite())
}

/// A lookup structure that is built lazily from a classifier. It is neither saved nor compared.
#[derive(Clone)]
pub struct Derived<T>(OnceLock<T>);

impl<T> Derived<T> {
    /// The table. Other threads wait while `build` runs, so it must not hand work to them.
    pub fn get(&self, build: impl FnOnce() -> T) -> &T {
        self.0.get_or_init(build)
    }
}

impl<T> Default for Derived<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> PartialEq for Derived<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> std::fmt::Debug for Derived<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("..")
    }
}

/// For `#[serde(with)]`: many floats as the Base64 of their little-endian bytes. Decimals would take twice the
/// room and ten times as long to read.
pub mod packed {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    /// The bytes that `count` floats take.
    pub fn size(count: usize) -> u64 {
        (count as u64 * 4).div_ceil(3) * 4
    }

    pub fn serialize<S: Serializer>(values: &[f32], serializer: S) -> Result<S::Ok, S::Error> {
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f32>, D::Error> {
        let bytes = BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(Error::custom)?;
        match bytes.as_chunks() {
            (floats, []) => Ok(floats.iter().map(|&float| f32::from_le_bytes(float)).collect()),
            _ => Err(Error::custom("the packed numbers are cut short")),
        }
    }
}
