//! Runs jobs without the GIL, and turns their errors, warnings and options into Python's.

use std::ffi::CString;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyUserWarning, PyValueError};
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use texseg::report::one_line;
use texseg::{Error, Mention, Observer, Setting};

/// How often a waiting call lets Python handle Ctrl-C.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Threads, a memory budget and a device.
#[pyclass(frozen)]
pub struct Engine(texseg::Engine);

/// Collects the warnings of one call, and passes Ctrl-C on to its job.
#[derive(Default)]
struct CallObserver {
    cancelled: AtomicBool,
    warnings: Mutex<Vec<String>>,
}

impl Observer for CallObserver {
    fn warn(&self, message: &str) {
        self.warnings.lock().expect("pushing cannot panic").push(one_line(message));
    }

    fn spell(&self, option: &Mention) -> String {
        keyword(option)
    }

    fn cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }
}

#[pymethods]
impl Engine {
    #[new]
    fn new(keywords: &str) -> PyResult<Self> {
        texseg::Engine::new(parse(keywords)?).map(Self).map_err(exception)
    }
}

impl Engine {
    /// Runs `job` on another thread, so that the calling thread is free to handle signals.
    pub fn run<T: Send>(
        &self,
        py: Python,
        job: impl FnOnce(&texseg::Engine) -> texseg::Result<T> + Send,
    ) -> PyResult<T> {
        let observer = Arc::new(CallObserver::default());
        let engine = self.0.observed_by(observer.clone());
        let result = py.detach(|| {
            std::thread::scope(|scope| {
                let (running, ended) = mpsc::channel::<()>();
                let worker = scope.spawn(move || (job(&engine), drop(running)).0);
                let mut signal = Ok(());
                while signal.is_ok() && ended.recv_timeout(SIGNAL_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                    signal = Python::attach(|py| py.check_signals());
                }
                observer.cancelled.store(signal.is_err(), Ordering::Relaxed);
                let result = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                signal.and_then(|()| result.map_err(exception))
            })
        });
        for warning in observer.warnings.lock().expect("the job has ended").drain(..) {
            PyErr::warn(py, &py.get_type::<PyUserWarning>(), &CString::new(warning)?, 3)?;
        }
        result
    }
}

/// Writes an option as a Python keyword.
fn keyword(Mention { name, value }: &Mention) -> String {
    match value {
        None => format!("{name}="),
        Some(Setting::On) => format!("{name}=True"),
        Some(Setting::Text(number)) if number.parse::<f64>().is_ok() => format!("{name}={number}"),
        Some(Setting::Text(text)) => format!("{name}={text:?}"),
    }
}

/// The built-in exception that fits an error. Its attribute `for_command` is the message with flags for keywords.
pub fn exception(error: Error) -> PyErr {
    let message = one_line(&error.message().spelled(keyword));
    let exception = match &error {
        Error::Io { source, .. } => std::io::Error::new(source.kind(), message).into(),
        Error::Device { .. } => PyRuntimeError::new_err(message),
        Error::Cancelled => PyKeyboardInterrupt::new_err(message),
        _ => PyValueError::new_err(message),
    };
    let for_command = error.message().spelled(texseg::cli::flag);
    Python::attach(|py| exception.value(py).setattr("for_command", for_command)).err().unwrap_or(exception)
}

/// A result of the library, as the JSON that the Python half reads.
pub fn to_json(result: &impl serde::Serialize) -> String {
    serde_json::to_string(result).expect("results are plain data")
}

/// Reads the options of type `T` from a JSON object of keywords, and ignores the other keywords.
pub fn parse<T: DeserializeOwned>(keywords: &str) -> PyResult<T> {
    let keywords: Map<String, Value> =
        serde_json::from_str(keywords).map_err(|error| PyValueError::new_err(error.to_string()))?;
    T::deserialize(&keywords).map_err(|error| {
        // Serde does not say which field it refused, so try each keyword alone.
        let is_refused = |(name, value): &(&String, &Value)| T::deserialize(json!({ *name: value })).is_err();
        let culprit = keywords.iter().find(is_refused).map(|(name, value)| format!("{name}={value}: "));
        PyValueError::new_err(format!("{}{error}", culprit.unwrap_or_default()))
    })
}
