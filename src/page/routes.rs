//! The page's HTTP interface. Work that blocks is moved off the server's one thread.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, LINK};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use serde::Deserialize;

use super::drawing::Edit;
use super::guard::{self, Guard};
use super::image_tiles::ImageTile;
use super::job::Job;
use super::map_tiles::MapTile;
use super::state::{self, Known};
use super::{assets, export};
use crate::{Error, Result};

/// The most bytes in a request's body. A stroke of the most points fits.
const BODY_BYTES: usize = 2 << 20;
/// How long a request for news is held when there is none (long polling).
const NEWS_WAIT: Duration = Duration::from_secs(5);

type Shared = State<Arc<Job>>;

pub fn router(job: Arc<Job>, guard: Arc<Guard>) -> Router {
    let path = |rest: &str| format!("/{}/{rest}", guard.token);
    Router::new()
        .route(&path(""), get(index))
        .route(&path("{name}"), get(file))
        .route(&path("api/job"), get(|State(job): Shared| blocking(job, |job| Ok(Json(state::describe(job))))))
        .route(&path("api/state"), get(news))
        .route(&path("api/image"), get(image_tile))
        .route(&path("api/map"), get(map_tile))
        .route(&path("api/edit"), post(edit))
        .route(&path("api/suggest"), post(|State(job): Shared| blocking(job, |job| job.suggest().map(Json))))
        .route(&path("api/export"), post(start_export).delete(cancel_export))
        .layer(DefaultBodyLimit::max(BODY_BYTES))
        .layer(middleware::from_fn_with_state(guard.clone(), guard::check))
        .with_state(job)
}

async fn index(job: Shared) -> impl IntoResponse {
    ([(LINK, assets::preloads())], file(job, Path("index.html".into())).await)
}

async fn file(State(job): Shared, Path(name): Path<String>) -> Response {
    job.images.urgency.note();
    let found = assets::find(&name).map(|(media_type, text)| ([(CONTENT_TYPE, media_type)], text));
    found.ok_or(StatusCode::NOT_FOUND).into_response()
}

/// Answers as soon as anything has changed since the page last asked.
async fn news(State(job): Shared, Query(known): Query<Known>) -> Response {
    let mut changes = job.changes.subscribe();
    let _ = tokio::time::timeout(NEWS_WAIT, changes.wait_for(|&sequence| Some(sequence) != known.sequence)).await;
    blocking(job, move |job| state::snapshot(job, known).map(Json)).await
}

async fn image_tile(State(job): Shared, Query(tile): Query<ImageTile>) -> Response {
    let permit = job.tile_permit(0).await;
    blocking(job, move |job| {
        let _held = permit;
        Ok(([(CONTENT_TYPE, "image/png")], tile.render(job)?))
    })
    .await
}

/// A request that the page aborts while it waits for its turn is dropped, and costs nothing.
async fn map_tile(State(job): Shared, Query(tile): Query<MapTile>) -> Response {
    let permit = job.tile_permit(tile.bytes(&job)).await;
    blocking(job, move |job| {
        let _held = permit;
        Ok(tile.render(job)?.ok_or(StatusCode::NO_CONTENT))
    })
    .await
}

async fn edit(State(job): Shared, Query(known): Query<Known>, Json(edit): Json<Edit>) -> Response {
    blocking(job, move |job| job.edit(edit).and_then(|()| state::snapshot(job, known)).map(Json)).await
}

#[derive(Deserialize)]
struct ExportRequest {
    overwrite: bool,
}

async fn start_export(State(job): Shared, Json(request): Json<ExportRequest>) -> Response {
    blocking(job, move |job| export::request(job, request.overwrite).map(Json)).await
}

async fn cancel_export(State(job): Shared) {
    export::cancel(&job);
}

/// Runs `work` on another thread. An error becomes its message as plain text.
async fn blocking<T: IntoResponse>(job: Arc<Job>, work: impl FnOnce(&Job) -> Result<T> + Send + 'static) -> Response {
    let respond = move || match work(&job) {
        Ok(result) => result.into_response(),
        Err(Error::OutputExists { path }) => (StatusCode::CONFLICT, path.display().to_string()).into_response(),
        Err(error) if matches!(&error, Error::Io { source, .. } if source.kind() == ErrorKind::ResourceBusy) => {
            (StatusCode::SERVICE_UNAVAILABLE, job.words(&error)).into_response()
        }
        Err(error) => (StatusCode::UNPROCESSABLE_ENTITY, job.words(&error)).into_response(),
    };
    let failure = (StatusCode::INTERNAL_SERVER_ERROR, "texseg failed; its terminal says why");
    tokio::task::spawn_blocking(respond).await.unwrap_or_else(|_| failure.into_response())
}
