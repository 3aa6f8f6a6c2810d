//! Keeps out other users of the machine, and other web sites that the user's browser has open.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header, uri::Authority};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use subtle::ConstantTimeEq;

use crate::{Error, Result};

/// The page runs only its own scripts, talks only to this server, and tells no other site its address.
const HEADERS: [(header::HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
];

/// The secrets that let a request in. Each is the first part of a path.
pub struct Guard {
    address: SocketAddr,
    pub token: String,
    launch_token: String,
    is_launched: AtomicBool,
}

impl Guard {
    pub fn new(address: SocketAddr) -> Result<Self> {
        Ok(Self { address, token: random_token()?, launch_token: random_token()?, is_launched: false.into() })
    }

    pub fn url(&self) -> String {
        format!("http://{}/{}/", self.address, self.token)
    }

    pub fn launch_url(&self) -> String {
        format!("http://{}/{}/", self.address, self.launch_token)
    }

    /// The response to a request that is not passed on.
    fn intercept(&self, request: &Request) -> Option<Response> {
        let refuse = |cause: &'static str| Some((StatusCode::FORBIDDEN, cause).into_response());
        let text = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        // Any other name could be a site's own, pointed at this machine (DNS rebinding). An SSH tunnel may change the port.
        let host = text(header::HOST).unwrap_or_default();
        if !host.parse().is_ok_and(|host: Authority| ["127.0.0.1", "localhost", "[::1]"].contains(&host.host())) {
            return refuse("texseg answers only at 127.0.0.1 or localhost.");
        }
        if text(header::ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
            return refuse("texseg answers only its own page.");
        }
        let mut parts = request.uri().path().splitn(3, '/').skip(1);
        let (given, has_slash) = (parts.next().unwrap_or_default(), parts.next().is_some());
        let is = |token: &str| bool::from(given.as_bytes().ct_eq(token.as_bytes()));
        if is(&self.token) && has_slash {
            None
        } else if is(&self.token) || (is(&self.launch_token) && !self.is_launched.swap(true, Ordering::Relaxed)) {
            Some(Redirect::to(&format!("/{}/", self.token)).into_response())
        } else {
            refuse("This address is not valid, or no longer. Open the whole link that texseg label printed.")
        }
    }
}

/// The middleware that every request passes through.
pub async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = match guard.intercept(&request) {
        Some(response) => response,
        None => next.run(request).await,
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

fn random_token() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::input(format!("the system gives no random numbers: {error}")))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
