//! What an engine may use: a device, threads and memory.

use serde::{Deserialize, Deserializer};

use crate::message::{message, option};
use crate::{Error, Result, lenient};

/// Where the kernels run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Device {
    /// A graphics card if the job is long enough to gain from it, and otherwise the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// The best graphics adapter, even a software one.
    Gpu,
}

/// What an [`Engine`](crate::Engine) may use.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default)]
pub struct Resources {
    /// Where the kernels run.
    pub device: Device,
    /// The number of worker threads. By default there is one for each core.
    pub threads: Option<usize>,
    /// The memory budget in bytes.
    #[serde(deserialize_with = "memory")]
    pub memory: usize,
}

impl Resources {
    /// The bytes in a size such as `256M` or `4G`, where `K` is 1024.
    pub fn parse_memory(text: &str) -> Result<usize> {
        let bytes = parse_size::Config::new().with_binary().parse_size(text);
        let refusal = |_| Error::usage(message!("{} takes a size such as 256M or 4G, not {text:?}", option("memory")));
        Ok(usize::try_from(bytes.map_err(refusal)?).unwrap_or(usize::MAX))
    }
}

impl Default for Resources {
    fn default() -> Self {
        Self { device: Device::Auto, threads: None, memory: 512 << 20 }
    }
}

fn memory<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    Resources::parse_memory(&lenient::text(deserializer)?).map_err(serde::de::Error::custom)
}
