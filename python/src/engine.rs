//! Runs jobs without the GIL, and turns their errors, warnings and flags into Python's.

use std::ffi::CString;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use clap::error::{ContextKind, ErrorKind};
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyTypeError, PyUserWarning, PyValueError};
use pyo3::prelude::*;
use texseg::{Error, Mention, Observer, Setting};

/// How often a waiting call lets Python handle Ctrl-C.
const PATIENCE: Duration = Duration::from_millis(50);

/// Threads, a memory budget and a device.
#[pyclass(frozen)]
pub struct Engine(texseg::Engine);

#[derive(Default)]
struct Watch {
    cancelled: AtomicBool,
    warnings: Mutex<Vec<String>>,
}

impl Observer for Watch {
    fn warn(&self, message: &str) {
        self.warnings.lock().expect("pushing cannot panic").push(message.replace('\0', " "));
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
    fn new(flags: Vec<String>) -> PyResult<Self> {
        texseg::Engine::new(parse(flags)?).map(Self).map_err(exception)
    }
}

impl Engine {
    /// Runs `job` on another thread, since only the main one is told of signals.
    pub fn run<T: Send>(
        &self,
        py: Python,
        job: impl FnOnce(&texseg::Engine) -> texseg::Result<T> + Send,
    ) -> PyResult<T> {
        let watch = Arc::new(Watch::default());
        let engine = self.0.observed_by(watch.clone());
        let result = py.detach(|| {
            std::thread::scope(|scope| {
                let (running, ended) = mpsc::channel::<()>();
                let worker = scope.spawn(move || (job(&engine), drop(running)).0);
                let mut signal = Ok(());
                while signal.is_ok() && ended.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
                    signal = Python::attach(|py| py.check_signals());
                }
                watch.cancelled.store(signal.is_err(), Ordering::Relaxed);
                let result = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                signal.and_then(|()| result.map_err(exception))
            })
        });
        for warning in watch.warnings.lock().expect("the job has ended").drain(..) {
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

/// The built-in exception that fits an error.
pub fn exception(error: Error) -> PyErr {
    let message = error.message().spelled(keyword);
    match error {
        Error::Io { source, .. } => std::io::Error::new(source.kind(), message).into(),
        Error::Device { .. } => PyRuntimeError::new_err(message),
        Error::Cancelled => PyKeyboardInterrupt::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

/// Reads keywords that were spelled as flags, so that they mean just what the command's do.
pub fn parse<T: clap::Args>(flags: Vec<String>) -> PyResult<T> {
    let command = T::augment_args(clap::Command::new("texseg").no_binary_name(true).disable_help_flag(true));
    command.try_get_matches_from(flags).and_then(|matches| T::from_arg_matches(&matches)).map_err(|error| {
        match (error.kind(), error.get(ContextKind::InvalidArg)) {
            (ErrorKind::UnknownArgument, Some(flag)) => {
                let keyword = flag.to_string().trim_start_matches('-').replace('-', "_");
                PyTypeError::new_err(format!("unexpected keyword argument '{keyword}'"))
            }
            _ => PyValueError::new_err(error.to_string().trim_start_matches("error: ").trim_end().to_owned()),
        }
    })
}
