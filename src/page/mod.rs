//! The server of the labelling page, where a user draws examples on an image and watches the map change.
//!
//! The page's own sources are in `page/`. Requests are answered in `routes`, edits are saved by `drawing`, and one
//! background thread, in `learner`, trains on them and exports.

mod assets;
mod classes;
mod drawing;
mod export;
mod guard;
mod image_tiles;
mod images;
mod job;
mod layer_files;
mod learner;
mod map_tiles;
mod mirror;
mod routes;
mod state;
mod stroke;
mod urgency;

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use self::guard::Guard;
use self::job::Job;
use crate::message::{message, option};
use crate::train::Reading;
use crate::{Engine, Error, Result};

/// How often the server looks for edits by other programs, and for a request to stop.
const HEARTBEAT: Duration = Duration::from_millis(250);

/// What to label.
#[derive(Clone, Debug, Default)]
pub struct PageOptions {
    /// The images, as [`TrainingSet::open`](crate::train::TrainingSet::open) takes them.
    pub images: Vec<PathBuf>,
    /// The layer to draw in, which need not exist yet. Several images with no georeferencing take one each. By default,
    /// a GeoPackage beside the image that is named after it.
    pub labels: Vec<PathBuf>,
    /// How to read the images and the labels.
    pub reading: Reading,
    /// The port on the loopback interface. With 0, the system picks a free one.
    pub port: u16,
}

/// A page that is ready to be served.
pub struct Page {
    job: Arc<Job>,
    listener: TcpListener,
    guard: Arc<Guard>,
}

impl Page {
    /// Starts listening, and opens the images and the layer.
    pub fn open(engine: &Engine, options: PageOptions) -> Result<Self> {
        let port = options.port;
        let refusal = |error: std::io::Error| {
            Error::input(message!("cannot listen on port {port}: {error}. Choose another with {}", option("port")))
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(refusal)?;
        let guard = Guard::new(listener.local_addr().map_err(refusal)?)?.into();
        Ok(Self { job: Job::open(engine, options)?.into(), listener, guard })
    }

    /// Its address, with the secret token that every request needs.
    pub fn url(&self) -> String {
        self.guard.url()
    }

    /// An address that leads to it just once. It is safe on a browser's command line, which other users can read.
    pub fn launch_url(&self) -> String {
        self.guard.launch_url()
    }

    /// The GeoPackages that strokes are saved in.
    pub fn label_files(&self) -> Vec<PathBuf> {
        self.job.drawing.lock().files()
    }

    /// Answers requests until the engine's observer cancels.
    pub fn serve(self) -> Result<()> {
        let Self { job, listener, guard } = self;
        let served = std::thread::scope(|scope| {
            let learner = scope.spawn(|| learner::run(&job));
            scope.spawn(|| job.images.build_overviews(&job));
            scope.spawn(|| {
                while !job.is_stopping() {
                    job.follow_files();
                    std::thread::sleep(HEARTBEAT);
                }
            });
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let served = runtime.and_then(|runtime| {
                runtime.block_on(async {
                    listener.set_nonblocking(true)?;
                    let listener = tokio::net::TcpListener::from_std(listener)?;
                    let listener = axum::serve::ListenerExt::tap_io(listener, |stream| drop(stream.set_nodelay(true)));
                    tokio::spawn(axum::serve(listener, routes::router(job.clone(), guard)).into_future());
                    while !job.is_stopping() && !learner.is_finished() {
                        tokio::time::sleep(HEARTBEAT).await;
                    }
                    Ok(())
                })
            });
            job.stop();
            served
        });
        served.map_err(Error::io(Path::new("the page's server")))
    }
}
